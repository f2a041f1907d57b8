import { typeOf, type Identity, type Origin } from '../../model/object.ts';
import type { Named } from './page-data.ts';

export function named(identity: Identity): Named {
  const { cluster, kind, namespace, name } = identity;
  const path = [typeOf(identity), namespace, name].filter(Boolean).join('/');
  return { id: cluster === undefined ? path : `${path}@${cluster}`, kind, name };
}

export function placeText(origin: Origin | undefined): string | undefined {
  return origin?.file ? `${origin.file}:${origin.line}` : undefined;
}
