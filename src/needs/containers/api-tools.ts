// One-purpose tools that use the Kubernetes API. What each does is given as the calls of kubectl that would do the same.
import { listAt, recordAt, textAt, type Json } from '../../model/json.ts';
import type { Call } from '../shell/calls.ts';
import { parseArguments } from './arguments.ts';

interface Use {
  readonly args: readonly string[];
  readonly words: readonly string[];
  readonly flag: (name: string) => string | undefined;
  readonly variable: Call['variable'];
}

interface ApiTool {
  /** Its name in explanations. */
  readonly title: string;
  /** The flags that take a value. */
  readonly valued: readonly string[];
  readonly does: (use: Use) => (readonly string[])[];
}

const within = (namespace: string | undefined): string[] => (namespace ? ['-n', namespace] : []);
const createsSecret = (name: string, namespace?: string): string[] => [
  'create',
  'secret',
  'generic',
  name,
  ...within(namespace),
];
const AWAITS_JOB = ['wait', '--for=condition=complete', 'job'];
const AWAITS_PODS = ['wait', '--for=condition=ready', 'pod'];
const AWAITS_ENDPOINTS = ['wait', '--for=condition=ready', 'service'];

const API_TOOLS: Readonly<Record<string, ApiTool>> = {
  // kubernetes/ingress-nginx images/kube-webhook-certgen
  'kube-webhook-certgen': {
    title: 'kube-webhook-certgen',
    valued: ['secret-name', 'namespace', 'webhook-name', 'apiservice-name', 'host'],
    does({ words: [verb], flag }) {
      const [secret = '', namespace, webhook] = ['secret-name', 'namespace', 'webhook-name'].map(flag);
      if (verb === 'create') return [createsSecret(secret, namespace)];
      if (verb !== 'patch') return [];
      const patched = ['validating', 'mutating'].filter((kind) => webhook && flag(`patch-${kind}`) !== 'false');
      return [
        ['get', 'secret', secret, ...within(namespace)],
        ...patched.map((kind) => ['get', `${kind}webhookconfiguration`, webhook!]),
        ...[flag('apiservice-name')].flatMap((name) => (name ? [['get', 'apiservice', name]] : [])),
      ];
    },
  },
  // projectcontour/contour cmd/contour/certgen.go
  contour: {
    title: 'contour certgen',
    valued: ['namespace', 'secrets-name-suffix', 'secrets-format'],
    does: ({ words, flag, variable }) =>
      (words[0] === 'certgen' && flag('kube') ? ['contourcert', 'envoycert'] : []).map((name) =>
        createsSecret(name + (flag('secrets-name-suffix') ?? ''), flag('namespace') ?? variable('CONTOUR_NAMESPACE')),
      ),
  },
  // envoyproxy/gateway internal/provider/kubernetes/secrets.go
  'envoy-gateway': {
    title: 'envoy-gateway certgen',
    valued: [],
    does: ({ words, flag, variable }) =>
      (words[0] === 'certgen' && !flag('local') ? ['envoy-gateway', 'envoy', 'envoy-rate-limit'] : []).map((name) =>
        createsSecret(name, variable('ENVOY_GATEWAY_NAMESPACE')),
      ),
  },
  // nginx/nginx-gateway-fabric cmd/gateway/commands.go
  'nginx-gateway-fabric': {
    title: 'generate-certs',
    valued: ['server-tls-secret', 'agent-tls-secret'],
    does: ({ words, flag }) =>
      (words[0] === 'generate-certs' ? ['server-tls', 'agent-tls'] : []).map((name) =>
        createsSecret(flag(`${name}-secret`) ?? name),
      ),
  },
  // groundnuty/k8s-wait-for wait_for.sh
  'wait_for.sh': {
    title: 'k8s-wait-for',
    valued: [],
    does({ args: [kind = '', ...rest] }) {
      const call = { job: AWAITS_JOB, pod: AWAITS_PODS, service: AWAITS_ENDPOINTS }[kind.replace(/-w[er]$/, '')];
      return Array.isArray(call) ? [[...call, ...rest]] : [];
    },
  },
  // airshipit/kubernetes-entrypoint README.md
  'kubernetes-entrypoint': {
    title: 'kubernetes-entrypoint',
    valued: [],
    does({ variable }) {
      const named = (name: string, call: readonly string[]): string[][] =>
        (variable(`DEPENDENCY_${name}`) ?? '').split(',').flatMap((entry) => {
          const [target, namespace] = entry.trim().split(':').reverse();
          return target ? [[...call, target, ...within(namespace)]] : [];
        });
      const described = (name: string, call: readonly string[]): string[][] =>
        listIn(variable(`DEPENDENCY_${name}_JSON`)).map((entry) => {
          const labels = Object.keys(recordAt(entry, 'labels')).map((key) => `${key}=${textAt(entry, 'labels', key)}`);
          return [...call, textAt(entry, 'name') ?? `-l${labels.join()}`, ...within(textAt(entry, 'namespace'))];
        });
      return [
        ...named('SERVICE', AWAITS_ENDPOINTS),
        ...named('JOBS', AWAITS_JOB),
        ...named('DAEMONSET', ['rollout', 'status', 'daemonset']),
        ...described('JOBS', AWAITS_JOB),
        ...described('POD', AWAITS_PODS),
      ];
    },
  },
};

function listIn(json = ''): readonly Json[] {
  try {
    return listAt(JSON.parse(json) as Json);
  } catch {
    return [];
  }
}

export function isKubectl(program: string): boolean {
  return program === 'kubectl' || program === 'oc';
}

export function usesApi(program: string): boolean {
  return isKubectl(program) || Object.hasOwn(API_TOOLS, program);
}

/** Returns the arguments of kubectl for each thing that a call does, and the tool's name if it is not kubectl. */
export function asKubectl({ program, args, variable }: Call): { args: readonly string[]; tool?: string }[] {
  if (isKubectl(program)) return [{ args }];
  if (!usesApi(program)) return [];
  const { title, valued, does } = API_TOOLS[program]!;
  const { words, flags } = parseArguments(args, valued);
  return does({ args, words, flag: (name) => flags.get(name)?.at(-1), variable }).map((one) => ({
    args: one,
    tool: title,
  }));
}
