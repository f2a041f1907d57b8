import { typeOf, type Identity, type Origin } from '../../model/object.ts';
import type { CardIdentity } from './page-data.ts';

export function objectRefOf(identity: Identity): CardIdentity {
  const { cluster, kind, namespace, name } = identity;
  const path = [typeOf(identity), namespace, name].filter(Boolean).join('/');
  return { id: cluster === undefined ? path : `${path}@${cluster}`, kind, name };
}

export function locationText(origin: Origin | undefined): string | undefined {
  return origin?.file ? `${origin.file}:${origin.line}` : undefined;
}
