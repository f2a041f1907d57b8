// Finds the names in Flux's dependsOn, sourceRef and chartRef that no object has.
import { HELM_RELEASE, KUSTOMIZATION } from '../../kube/gitops-types.ts';
import { cached, distinct, groupBy } from '../../model/collections.ts';
import { listAt, textAt, valueAt, type Path } from '../../model/json.ts';
import { fullNameOf, keyOf, nameOf, originOf, type Identity, type KubeObject } from '../../model/object.ts';
import { nearestTo } from '../../model/spelling.ts';
import { objectsIn } from '../../model/stack.ts';
import {
  hiddenBefore,
  ONLY_THESE_FILES,
  treesOf,
  type LoadedTree,
  type Mistake,
  type LoadedRevision,
} from './mistake.ts';

const SOURCE_GROUP = 'source.toolkit.fluxcd.io';
const SOURCE_FIELDS: Readonly<Record<string, readonly Path[]>> = {
  [KUSTOMIZATION]: [['sourceRef']],
  [HELM_RELEASE]: [['chartRef'], ['chart', 'spec', 'sourceRef']],
  [`HelmChart.${SOURCE_GROUP}`]: [['sourceRef']],
};

interface Reference {
  readonly code: 'missing-dependency' | 'missing-source';
  readonly object: KubeObject;
  readonly path: Path;
  readonly target: Identity;
}

interface Names {
  readonly objects: readonly KubeObject[];
  readonly keys: ReadonlySet<string>;
  readonly dangling: readonly Reference[];
}

export function missingReferences(
  tree: LoadedTree,
  now: LoadedRevision,
  before: LoadedRevision | undefined,
): Mistake[] {
  const { objects, dangling } = namesIn(tree);
  if (dangling.length === 0) return [];
  const former = before?.tree && namesIn(before.tree);
  const earlier = treesOf(before);
  const outside = earlier.flatMap((one) => namesIn(one).dangling);
  const outsiders = groupBy(outside, ({ target }) => keyOf(target));
  const hidden = hiddenBefore(tree.root, before);
  const unread = unreadDefiners(tree);
  const unreadBefore = earlier.flatMap(unreadDefiners);
  const isMoreUnread = unread.length > unreadBefore.length || unread.some((one) => !unreadBefore.includes(one));
  const isFullyRead = tree.isWhole && !tree.usesDefaults && unread.length === 0 && (!before || !!former);
  const providedElsewhere = (before ? outside : dangling).filter(({ target }) => !isMadeByBootstrap(target));
  const definers = (revision: LoadedRevision | undefined, key: string): number =>
    revision?.all.filter((other) => other !== revision.tree && namesIn(other).keys.has(key)).length ?? 0;

  return dangling.flatMap((reference): Mistake | [] => {
    const { object, target } = reference;
    const key = keyOf(target);
    const meant = meantBy(reference, [...objects, ...outside.map((one) => one.target)]);
    // Where other names lead outside the input, this one may too.
    const isAllRead = isFullyRead && providedElsewhere.every((one) => keyOf(one.target) === key);
    const wasThere = !!outsiders.get(key)?.some((one) => one.object.key === object.key);
    const mistake = (isKnown: boolean, because: string): Mistake => ({
      ...wordsFor(reference, meant),
      because,
      guess: isKnown ? undefined : ONLY_THESE_FILES,
      wasThere,
    });
    if (former?.keys.has(key)) {
      const mayHaveMoved = isMoreUnread || definers(now, key) > definers(before, key);
      return mayHaveMoved ? [] : mistake(true, 'The earlier revision had it, and this change takes it away.');
    }
    // Another entry point, or whatever made it for those that named it before, may well provide it.
    if (isMadeByBootstrap(target) || (outsiders.has(key) && !wasThere) || !(isAllRead || meant)) return [];
    const isElsewhere = definers(now, key) > 0;
    if (isElsewhere && !meant) return [];
    if (!before || wasThere || isElsewhere || hidden.has(object)) return mistake(false, 'Flux waits for it for ever.');
    const evidence = isAllRead ? 'all that could define it was read' : 'it is one slip away from a name that is in use';
    return mistake(true, `This change brings the name in, and ${evidence}.`);
  });
}

const names = new WeakMap<LoadedTree, Names>();

function namesIn(tree: LoadedTree): Names {
  return cached(names, tree, () => {
    const objects = objectsIn([tree.root]).filter(({ group }) => group.endsWith('.fluxcd.io'));
    const keys = new Set(objects.map(({ key }) => key));
    // A loose object that names no namespace is in whichever it is applied to.
    const loose = new Set(tree.root.objects.filter(({ body }) => !textAt(body, 'metadata', 'namespace')));
    const isLooselyMet = ({ object, target }: Reference): boolean =>
      (loose.has(object) ? objects : [...loose]).some(({ kind, name }) => kind === target.kind && name === target.name);
    const dangling = objects.flatMap(referencesOf).filter((one) => !keys.has(keyOf(one.target)) && !isLooselyMet(one));
    return { objects, keys, dangling };
  });
}

function referencesOf(object: KubeObject): Reference[] {
  const { body, type, cluster } = object;
  if (!Object.hasOwn(SOURCE_FIELDS, type) || valueAt(body, 'spec', 'suspend') === true) return [];
  const at = (code: Reference['code'], path: Path, group: string, kind?: string): Reference | [] => {
    const [name, namespace] = [textAt(body, ...path, 'name'), textAt(body, ...path, 'namespace') || object.namespace];
    // Controllers make ExternalArtifacts, and a variable may stand for any name.
    if (!name || !kind || kind === 'ExternalArtifact' || /\$\{|<</.test(name + namespace)) return [];
    return { code, object, path, target: { cluster, group, kind, namespace, name } };
  };
  return [
    ...listAt(body, 'spec', 'dependsOn').flatMap((_, index) =>
      at('missing-dependency', ['spec', 'dependsOn', index], object.group, object.kind),
    ),
    ...SOURCE_FIELDS[type]!.flatMap((field) =>
      at('missing-source', ['spec', ...field], SOURCE_GROUP, textAt(body, 'spec', ...field, 'kind')),
    ),
  ];
}

/** Names the unread sources that may hold Flux objects. A chart that Flux installs hardly ever does. */
function unreadDefiners({ messages }: LoadedTree): string[] {
  return messages.unread.flatMap(({ object, origin }) =>
    object?.type === HELM_RELEASE ? [] : (object?.key ?? origin?.file.split('/').at(-1) ?? ''),
  );
}

/** `flux bootstrap` and the Flux Operator make a source and a Kustomization of this name. */
function isMadeByBootstrap({ namespace, name }: Identity): boolean {
  return name === 'flux-system' && (namespace === 'flux-system' || namespace === 'default');
}

/** The object that differs in its namespace alone, in its kind alone, or by a slip in its name. */
function meantBy({ object, target }: Reference, known: readonly Identity[]): Identity | undefined {
  const others = known.filter(
    (one) => one.cluster === target.cluster && one.group === target.group && keyOf(one) !== keyOf(target),
  );
  const candidates = others.filter((one) => keyOf(one) !== object.key);
  const named = candidates.filter(({ name }) => name === target.name);
  const exact = named.find(({ kind, namespace }) => kind === target.kind || namespace === target.namespace);
  if (exact) return exact;
  // Names that differ in a number, such as shard-1 and shard-2, are a series.
  const stem = (name: string): string => name.replace(/\d+/g, '');
  const peers = candidates.filter(
    ({ kind, namespace, name }) =>
      kind === target.kind && namespace === target.namespace && stem(name) !== stem(target.name),
  );
  const nearest = nearestTo(target.name, distinct(peers.map(({ name }) => name)), 2);
  // Two edits can turn one short name into quite another, unless they swap two letters.
  const letters = (name: string): string => [...name].sort().join('');
  const isSlip = (name: string): boolean =>
    name.length >= 8 || letters(name) === letters(target.name) || nearestTo(target.name, [name], 1) !== undefined;
  return peers.find(({ name }) => name === nearest && isSlip(name));
}

function wordsFor(
  { code, object, path, target }: Reference,
  meant: Identity | undefined,
): Omit<Mistake, 'because' | 'wasThere'> {
  const field = code === 'missing-dependency' ? 'dependsOn' : String(path.at(-1));
  const which = meant && (meant.namespace === target.namespace ? nameOf(meant) : fullNameOf(meant));
  return {
    code,
    object,
    outcome: 'never starts',
    cause: `its ${field} names ${fullNameOf(target)}, which is not there`,
    origin: originOf({ object, path }),
    help: which ? `did you mean ${which}?` : `correct the ${field}, or add ${nameOf(target)}.`,
    signature: `needs ${fullNameOf(target)}`,
  };
}
