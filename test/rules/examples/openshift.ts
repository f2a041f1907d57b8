import { competes } from '../example.ts';

const route = (name: string, spec: string) => `Route.route.openshift.io ${name} spec: {${spec}}`;

export default [
  competes(route('a', 'host: shop.example.com'), route('b', 'host: shop.example.com'), true),
  competes(route('a', 'host: shop.example.com'), route('b', 'host: shop.example.com, path: /api'), false),
  competes(route('a', 'host: ""'), route('b', 'host: ""'), false),
];
