// What RBAC must allow for a call of kubectl to succeed.
import { BUILT_IN_TYPES } from '../../kube/built-in-types.ts';
import { CRD } from '../../kube/crd.ts';
import { textAt, textsAt } from '../../model/json.ts';
import type { ObjectIndex } from '../builder/object-index.ts';
import { namespaceOf, type KubectlCall } from './kubectl-calls.ts';
import type { Right } from './rbac.ts';

interface Resource {
  readonly group: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

/** For each command, the requests that it sends after it has read its objects, as `verb` or `verb/subresource`. */
const REQUESTS: Readonly<Record<string, readonly string[]>> = {
  get: [],
  describe: [],
  wait: [],
  'rollout status': [],
  'rollout restart': ['patch'],
  'rollout undo': ['patch'],
  'set env': ['patch'],
  'set image': ['patch'],
  annotate: ['patch'],
  label: ['patch'],
  patch: ['patch'],
  scale: ['patch/scale'],
  delete: ['delete'],
  exec: ['create/exec'],
  logs: ['get/log'],
};

/** Lists the rights that a call cannot do without. `home` is the namespace of its pod. */
export function rightsOfCall(index: ObjectIndex, call: KubectlCall, home: string): Right[] {
  const { words, flags } = call;
  const scope = flags.has('all-namespaces') ? '' : namespaceOf(call, home);
  const rightTo = (request: string, { group, plural, namespaced }: Resource, name?: string): Right => {
    const [verb = '', subresource] = request.split('/');
    const resource = subresource ? `${plural}/${subresource}` : plural;
    // A scale with a precondition is an update, and exec over a WebSocket is a get.
    const verbs = [verb, ...(subresource === 'scale' ? ['update'] : subresource === 'exec' ? ['get'] : [])];
    return { verbs, group, resource, name, namespace: namespaced ? scope : '' };
  };
  if (words[0] === 'create') return resourcesCalled(index, words[1] ?? '').map((one) => rightTo('create', one));

  const command = [words[0] ?? '', `${words[0]} ${words[1]}`].find((one) => Object.hasOwn(REQUESTS, one));
  if (!command) return [];
  const [first = '', second] = words.slice(command.split(' ').length);
  const isOfPod = command === 'exec' || command === 'logs';
  if (isOfPod) return REQUESTS[command]!.map((request) => rightTo(request, resourcesCalled(index, 'pods')[0]!));
  const [types = '', name] = first.includes('/') ? first.split('/') : [first, second];
  // A named object is deleted without being read.
  const reads = name === undefined ? ['list'] : command === 'delete' ? [] : ['get'];
  return types
    .split(',')
    .flatMap((word) => resourcesCalled(index, word))
    .flatMap((resource) => [...REQUESTS[command]!, ...reads].map((request) => rightTo(request, resource, name)));
}

/** Resolves a kind, a plural or a short name, as kubectl does. With a group, an unknown word is taken for a plural. */
function resourcesCalled(index: ObjectIndex, word: string): Resource[] {
  const [name = '', ...rest] = word.toLowerCase().split('.');
  const group = rest.join('.').replace(/^v\d+((alpha|beta)\d+)?\./, '');
  const defined = index.ofType(CRD).map(({ body: { spec } }) => ({
    group: textAt(spec, 'group') ?? '',
    kind: textAt(spec, 'names', 'kind') ?? '',
    plural: textAt(spec, 'names', 'plural') ?? '',
    shortNames: textsAt(spec, 'names', 'shortNames'),
    namespaced: textAt(spec, 'scope') !== 'Cluster',
  }));
  const found = [...BUILT_IN_TYPES, ...defined].find(
    (type) => type.group.startsWith(group) && [type.kind.toLowerCase(), type.plural, ...type.shortNames].includes(name),
  );
  return found ? [found] : group === '' ? [] : [{ group, plural: name, namespaced: true }];
}
