import { isRecord, listAt, recordAt, textAt, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import type { Remote } from '../remote/remote.ts';

/** `resource` may be a folder or a repository. `plugin` may be too, and its files configure a transformer. */
export type Role = 'resource' | 'plugin' | 'file';

export interface Reference {
  readonly target: string;
  readonly role: Role;
  /** Changes it in the document that it was found in. */
  replace(target: string): void;
}

const LISTS: Readonly<Record<string, Role>> = {
  ...{ resources: 'resource', bases: 'resource', components: 'resource' },
  ...{ generators: 'plugin', transformers: 'plugin', validators: 'plugin' },
  ...{
    crds: 'file',
    configurations: 'file',
    patchesStrategicMerge: 'file',
    patches: 'file',
    paths: 'file',
    envs: 'file',
  },
};
const NESTED = ['patches', 'patchesJson6902', 'replacements', 'configMapGenerator', 'secretGenerator'];

/** The files and folders that a kustomization, or the configuration of a built-in transformer, names. */
export function referencesIn(document: Json | undefined): Reference[] {
  if (!isRecord(document)) return [];
  const items = (key: string, role: Role): Reference[] =>
    listAt(document, key).flatMap((item, index, list) => {
      // Patches and transformers may be written in place.
      if (typeof item !== 'string' || /\n|^\s*\{/.test(item)) return [];
      const prefix = key === 'files' ? item.slice(0, item.indexOf('=') + 1) : '';
      return {
        target: item.slice(prefix.length),
        role,
        replace: (target) => void ((list as Json[])[index] = prefix + target),
      };
    });
  const field = (key: string): Reference[] => {
    const target = textAt(document, key);
    return target ? [{ target, role: 'file', replace: (other) => void (document[key] = other) }] : [];
  };
  return [
    ...Object.entries(LISTS).flatMap(([key, role]) => items(key, role)),
    ...items('files', 'file'),
    ...['path', 'env', 'targetFilePath'].flatMap(field),
    ...[valueAt(document, 'openapi'), ...NESTED.flatMap((key) => listAt(document, key))].flatMap(referencesIn),
  ];
}

/** The configurations of transformers that are written in place. */
export function inlinePlugins(kustomization: JsonObject): string[] {
  const items = Object.keys(recordAt(kustomization)).flatMap((key) =>
    LISTS[key] === 'plugin' ? listAt(kustomization, key) : [],
  );
  return items.filter((item) => typeof item === 'string').filter((item) => /\n|^\s*\{/.test(item));
}

/** What a reference names, if that is on another machine. */
export function remoteOf({ target, role }: Reference): { remote: Remote; path: string } | undefined {
  const [address = '', query] = target.replace(/^git::/, '').split('?');
  if (!/^(\w+:\/\/|[\w-]+@[\w.-]+[:/]|github\.com[:/])/i.test(address)) return undefined;
  const url = address.replace(/^github\.com[:/]/i, 'https://github.com/');
  const parameters = new URLSearchParams(query);
  const revision = parameters.get('ref') ?? parameters.get('version');
  const isFile = role === 'file' || (revision === null && /\.(ya?ml|json)$/.test(url));
  if (isFile && /^https?:/.test(url)) return { remote: { kind: 'file', url: target }, path: '' };
  // The repository ends at //, at .git, or else after an owner and a name.
  const [, repository = url, path = ''] =
    /^(.+?[^:/])\/\/(.*)$/.exec(url) ??
    /^(.+?\.git)(?:\/(.*))?$/.exec(url) ??
    /^((?:\w+:\/\/[^/]+\/|[^:]+:)[^/]+\/[^/]+)\/(.*)$/.exec(url) ??
    [];
  return { remote: { kind: 'git', url: repository, revision: revision ?? 'HEAD' }, path };
}
