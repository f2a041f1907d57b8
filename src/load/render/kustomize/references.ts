import { isRecord, textsAt, type Json, type JsonObject } from '../../../model/json.ts';
import type { Remote } from '../../remote/remote.ts';

/** `resource` may be a folder or a repository. `plugin` may be too, and its files configure a transformer. */
type FileRole = 'resource' | 'plugin' | 'file';

export interface FileReference {
  readonly target: string;
  readonly role: FileRole;
  /** Set if it only brings objects, or a generator's data, so that the other objects are the same without it. */
  readonly adds?: 'objects' | 'data';
  replace(target: string): void;
}

const PLUGIN_LISTS = ['generators', 'transformers', 'validators'];
const RESOURCE_LISTS = ['resources', 'bases', 'components'];
const PATCH_LISTS = ['patches', 'patchesstrategicmerge'];
const FILE_LISTS = [...PATCH_LISTS, 'crds', 'configurations', 'paths', 'envs', 'files'];
const FILE_FIELDS = ['path', 'env', 'targetfilepath'];
const NESTED = ['patches', 'patchesjson6902', 'replacements', 'configmapgenerator', 'secretgenerator', 'openapi'];
const ADDS: Readonly<Record<string, FileReference['adds']>> = {
  resources: 'objects',
  bases: 'objects',
  files: 'data',
  envs: 'data',
};
const INLINE = /\n|^\s*\{/;

/** Kustomize takes a key in any case. */
function folded(key: string): string {
  return key.toUpperCase().toLowerCase();
}

/** The files and folders that a kustomization, or the configuration of a built-in transformer, names. */
export function referencesIn(document: Json | undefined): FileReference[] {
  if (!isRecord(document)) return [];
  return Object.entries(document).flatMap(([written, value]): FileReference[] => {
    const key = folded(written);
    if (typeof value === 'string' && value !== '' && FILE_FIELDS.includes(key)) {
      return [{ target: value, role: 'file', replace: (other) => void (document[written] = other) }];
    }
    const nested = NESTED.includes(key) ? [value].flat().flatMap(referencesIn) : [];
    return Array.isArray(value) ? [...referencesInList(key, value), ...nested] : nested;
  });
}

function referencesInList(key: string, list: Json[]): FileReference[] {
  const role = PLUGIN_LISTS.includes(key) ? 'plugin' : RESOURCE_LISTS.includes(key) ? 'resource' : 'file';
  if (role === 'file' && !FILE_LISTS.includes(key)) return [];
  const mayBeInline = role === 'plugin' || PATCH_LISTS.includes(key);
  return list.flatMap((item, index) => {
    if (typeof item !== 'string' || (mayBeInline && INLINE.test(item))) return [];
    const prefix = key === 'files' ? item.slice(0, item.indexOf('=') + 1) : '';
    return {
      target: item.slice(prefix.length),
      role,
      adds: ADDS[key],
      replace: (target) => void (list[index] = prefix + target),
    };
  });
}

export function inlinePlugins(kustomization: JsonObject): string[] {
  const lists = Object.keys(kustomization).filter((key) => PLUGIN_LISTS.includes(folded(key)));
  return lists.flatMap((key) => textsAt(kustomization, key)).filter((item) => INLINE.test(item));
}

/** Parses a reference to a remote file or repository. Returns `undefined` for a local one. */
export function remoteOf({ target, role }: FileReference): { remote: Remote; path: string } | undefined {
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
