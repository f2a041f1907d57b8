import type { ResourceType } from '../cluster/port.ts';
import { BUILT_IN_TYPES } from '../kube/built-in-types.ts';
import { CRD, typeDefinedBy } from '../kube/crd.ts';
import { textsAt } from '../model/json.ts';
import { typeOf, type Identity } from '../model/object.ts';
import { InputError } from '../model/problem.ts';
import { didYouMean } from '../model/spelling.ts';
import { CachedReader, type DiagnosisContext } from './live/cached-reader.ts';
import { isPresent } from './live/observed-object.ts';

type Named = Pick<ResourceType, 'group' | 'version' | 'kind' | 'plural' | 'namespaced'>;

interface TargetArgument {
  /** A kind, a plural or a short name, in any case, with or without its group. */
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

export function parseTargetArgument(text: string): TargetArgument {
  const parts = text.split('/');
  if (parts.length > 3 || parts.length < 2 || parts.some((part) => /^\.{0,2}$|%/.test(part)))
    throw new InputError(`cannot read "${text}"; write KIND/NAME or KIND/NAMESPACE/NAME, such as deployment/web`);
  return { kind: parts[0]!, name: parts.at(-1)!, namespace: parts.length === 3 ? parts[1] : undefined };
}

/** Resolves the object that a user names, with its kind written in any form that kubectl accepts. */
export async function resolveTargetArgument(
  context: DiagnosisContext,
  wanted: TargetArgument,
  home: string,
): Promise<Identity> {
  const reader = new CachedReader(context);
  const ids = (await typesMeant(wanted.kind, reader)).map(({ group, kind, namespaced }) => {
    return { group, kind, namespace: namespaced ? (wanted.namespace ?? home) : '', name: wanted.name };
  });
  if (ids.length === 1) return ids[0]!;
  const [found, ...others] = (await reader.findAll(ids)).filter(isPresent);
  if (found && others.length === 0) return found;
  throw new InputError(`${wanted.kind} may be ${ids.map(typeOf).join(' or ')}; write the kind with its group`);
}

async function typesMeant(written: string, reader: CachedReader): Promise<Named[]> {
  const [word = '', ...rest] = written.toLowerCase().split('.');
  const group = rest.join('.');
  const inGroup = (type: Named): boolean => ['', type.group, `${type.version}.${type.group}`].includes(group);
  const isCalled = (type: Named): boolean => inGroup(type) && [type.kind.toLowerCase(), type.plural].includes(word);
  const builtIn = BUILT_IN_TYPES.find((type) => isCalled(type) || (inGroup(type) && type.shortNames.includes(word)));
  if (builtIn) return [builtIn];

  const { types } = await reader.discover();
  if (types.some(isCalled)) return types.filter(isCalled);
  const definitions = types.length > 0 ? await reader.listAll([CRD]) : [];
  const short = definitions
    .filter(({ live }) => textsAt(live, 'spec', 'names', 'shortNames').includes(word))
    .map(typeDefinedBy);
  const abbreviated = types.filter((type) => inGroup(type) && short.includes(typeOf(type)));
  if (abbreviated.length > 0) return abbreviated;

  const unseen = reader.unseen.map(({ message }) => message).join('; ');
  if (types.length === 0) throw new Error(`could not read ${unseen}`);
  const spellings = types.map((type) => (group ? typeOf(type) : type.kind).toLowerCase());
  const hint = didYouMean(written.toLowerCase(), spellings);
  throw new InputError(`the cluster serves no kind called ${written}${hint}${unseen && ` (could not see ${unseen})`}`);
}
