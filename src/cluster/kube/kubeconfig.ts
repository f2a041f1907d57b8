import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { load, YAMLException } from 'js-yaml';
import { isRecord, listAt, recordAt, textAt, valueAt, type JsonObject } from '../../model/json.ts';
import { InputError } from '../../model/problem.ts';
import { didYouMean } from '../../model/spelling.ts';

/** A cluster, user or context of a kubeconfig. */
export class KubeconfigEntry {
  constructor(
    private readonly title: string,
    readonly file: string,
    readonly fields: Readonly<JsonObject>,
    readonly name = '',
  ) {}

  /** Callers name fields, never their values: any of them may be a credential. */
  problem(message: string): InputError {
    return new InputError([{ message: `${this.title} in the kubeconfig: ${message}`, file: this.file }]);
  }

  text(...path: string[]): string | undefined {
    const value = valueAt(this.fields, ...path) ?? '';
    if (typeof value !== 'string') throw this.problem(`${path.join('.')} must be a string`);
    return value || undefined;
  }

  /** Paths are relative to the kubeconfig that holds them. */
  locate(path: string): string {
    return resolve(dirname(this.file), path);
  }

  /** Returns the content of `<field>-data`, or else of the file that `<field>` names. */
  content(field: string): string | undefined {
    const data = this.text(`${field}-data`);
    if (data) return Buffer.from(data, 'base64').toString();
    const path = this.text(field);
    try {
      return path && readFileSync(this.locate(path), 'utf8');
    } catch (error) {
      throw this.problem(`the file named by ${field} cannot be read (${codeOf(error)})`);
    }
  }
}

export interface KubeconfigContext {
  readonly name: string;
  readonly namespace: string;
  readonly cluster: KubeconfigEntry;
  readonly user: KubeconfigEntry;
}

interface Kubeconfig {
  readonly file: string;
  readonly root: JsonObject;
}

const ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';
const REACHES_OUT = ['exec', 'auth-provider', 'tokenFile', 'client-certificate', 'client-key', 'certificate-authority'];

/** Chooses as kubectl does: the named file, or KUBECONFIG, or ~/.kube/config, or the pod's own account. */
export function chooseContext(
  options: { kubeconfig?: string; context?: string },
  accountFolder = ACCOUNT_FOLDER,
): KubeconfigContext {
  const candidates = (process.env.KUBECONFIG ?? '').split(delimiter).filter(Boolean);
  if (candidates.length === 0) candidates.push(join(homedir(), '.kube', 'config'));
  const files = options.kubeconfig ? [options.kubeconfig] : candidates.filter((file) => existsSync(file));
  const configs = files.map((file) => readKubeconfig(file));
  const name = options.context || configs.map(({ root }) => textAt(root, 'current-context')).find(Boolean);
  if (name && configs.length > 0) return contextNamed(name, configs);
  const own = options.kubeconfig || options.context ? undefined : inCluster(accountFolder);
  if (own) return own;
  if (configs.length > 0) throw new InputError(`No current-context is set in ${files.join(', ')}; name a context`);
  throw new InputError(`No kubeconfig was found at ${candidates.join(', ')}; name one with --kubeconfig`);
}

/** The current context of a kubeconfig that someone else wrote. It may name no file and no program. */
export function selfContainedContext(text: string, source: string): KubeconfigContext {
  const config = readKubeconfig(source, text);
  const contexts = listAt(config.root, 'contexts');
  const name = textAt(config.root, 'current-context') || (contexts.length === 1 && textAt(contexts[0], 'name'));
  if (!name) throw new InputError(`No current-context is set in ${source}`);
  const context = contextNamed(name, [config]);
  for (const entry of [context.cluster, context.user]) {
    const field = REACHES_OUT.find((each) => entry.fields[each]);
    if (field) throw entry.problem(`${field} is not allowed here, since it would read a file or run a program`);
  }
  return context;
}

export function readKubeconfig(file: string, given?: string): Kubeconfig {
  let root: unknown;
  try {
    const text = given ?? readFileSync(file, 'utf8');
    root = /^\s*[^#\s]/m.test(text) ? (load(text, { json: true }) ?? {}) : {};
  } catch (error) {
    if (!(error instanceof YAMLException)) {
      const fault = codeOf(error) === 'ENOENT' ? 'does not exist' : 'cannot be read';
      throw new InputError(`The kubeconfig ${file} ${fault} (${codeOf(error)})`);
    }
    // The parser's own message quotes the lines around the fault.
    const line = error.mark && error.mark.line + 1;
    throw new InputError([{ message: 'The kubeconfig is not valid YAML', file, line }]);
  }
  if (!isRecord(root)) throw new InputError([{ message: 'The kubeconfig is not a mapping', file }]);
  return { file, root };
}

function contextNamed(name: string, configs: readonly Kubeconfig[]): KubeconfigContext {
  const context = find('context', name, configs);
  const [cluster, user] = [context.text('cluster'), context.text('user')];
  if (!cluster) throw context.problem('cluster is missing');
  return {
    name,
    namespace: context.text('namespace') ?? 'default',
    cluster: find('cluster', cluster, configs),
    user: user ? find('user', user, configs) : new KubeconfigEntry('The anonymous user', '', {}),
  };
}

/** The first file to define a name wins. */
function find(kind: 'context' | 'cluster' | 'user', name: string, configs: readonly Kubeconfig[]): KubeconfigEntry {
  for (const { file, root } of configs) {
    const item = listAt(root, `${kind}s`).find((each) => textAt(each, 'name') === name);
    if (item) return new KubeconfigEntry(`The ${kind} "${name}"`, file, recordAt(item, kind), name);
  }
  const names = configs.flatMap(({ root }) => listAt(root, `${kind}s`)).flatMap((each) => textAt(each, 'name') ?? []);
  const files = configs.map(({ file }) => file).join(', ');
  throw new InputError(`There is no ${kind} "${name}" in ${files}${didYouMean(name, names)}`);
}

function inCluster(folder: string): KubeconfigContext | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  const tokenFile = join(folder, 'token');
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const namespaceFile = join(folder, 'namespace');
  return {
    name: 'in-cluster',
    namespace: (existsSync(namespaceFile) && readFileSync(namespaceFile, 'utf8').trim()) || 'default',
    cluster: new KubeconfigEntry("The pod's cluster", tokenFile, { server, 'certificate-authority': 'ca.crt' }),
    user: new KubeconfigEntry("The pod's account", tokenFile, { tokenFile }),
  };
}

export function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException | undefined)?.code ?? 'unknown error';
}
