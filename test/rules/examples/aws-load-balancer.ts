import { application, chartUnless, finalizer, makes, needs, release } from '../example.ts';

const name = 'aws-load-balancer-controller';
const controller = `Deployment.apps kube-system/controller metadata: {labels: {app.kubernetes.io/name: ${name}}};`;
const ingress = (className: string) => `Ingress.networking.k8s.io web spec: {ingressClassName: ${className}}`;

export default [
  chartUnless(name, 'skip', 'TargetGroupBinding.elbv2.k8s.aws', 'operator'),
  makes(release(name), 'IngressClass.networking.k8s.io/alb', 'owned'),
  needs(ingress('alb'), [controller], 'delete: Deployment controller ready'),
  needs(ingress('nginx'), [controller]),
  needs(ingress('alb'), [application(name)]),
  needs(
    'Service web spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb}',
    [release(name)],
    'delete: HelmRelease release ready',
  ),
  needs('Service web spec: {type: LoadBalancer}', [release(name)]),
  finalizer('TargetGroupBinding.elbv2.k8s.aws web', 'elbv2.k8s.aws/resources'),
];
