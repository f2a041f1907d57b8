import { ApiError, type Address, type Collection } from '../port.ts';

export function groupVersionOf({ group, version }: { group: string; version: string }): string {
  return group === '' ? version : `${group}/${version}`;
}

export function groupPath(group: string): string {
  return group === '' ? '/api' : `/apis/${segment(group, 'API group')}`;
}

export function versionPath({ group, version }: { group: string; version: string }): string {
  return `${groupPath(group)}/${segment(version, 'API version')}`;
}

export function collectionPath({ type, namespace }: Collection): string {
  const scope = type.namespaced && namespace ? `/namespaces/${segment(namespace, 'namespace')}` : '';
  return `${versionPath(type)}${scope}/${type.plural}`;
}

export function objectPath(address: Address, subresource?: string): string {
  if (address.type.namespaced) segment(address.namespace, 'namespace');
  return `${collectionPath(address)}/${segment(address.name, 'name')}${subresource ? `/${subresource}` : ''}`;
}

export function selectorsOf({ labels = {}, fields = {}, labelled }: Collection): Record<string, string> {
  const join = (pairs: Readonly<Record<string, string>>): string =>
    Object.entries(pairs)
      .map(([key, value]) => `${key}=${value.replace(/[\\,=]/g, '\\$&')}`)
      .join(',');
  return { labelSelector: [join(labels), labelled].filter(Boolean).join(','), fieldSelector: join(fields) };
}

/** The server decodes a path before it splits it, so encoding cannot keep these from meaning another object. */
export function isSegment(text: string): boolean {
  return !/^\.{0,2}$|[/%]|\p{Surrogate}/u.test(text);
}

function segment(text: string, what: string): string {
  if (!isSegment(text)) throw new ApiError(400, 'BadRequest', `${JSON.stringify(text)} is not a valid ${what}`);
  return encodeURIComponent(text);
}
