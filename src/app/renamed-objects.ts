// Earlier versions named a release after its chart's folder, and baselines and `accept` entries still hold those names.
import { namesObject, type KnownFaults } from '../check/findings/accepted.ts';
import { referenceTo } from '../check/phases/symptoms.ts';
import type { Input } from '../load/input.ts';
import { releaseNamedAfterChart, releaseNamedAfterPath } from '../load/render/helm/release-name.ts';
import type { Acceptance } from '../model/acceptance.ts';
import { groupBy } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import { objectsIn } from '../model/stack.ts';

type Renaming = readonly [former: KubeObject, now: KubeObject];

/** Each method adds today's names to what was recorded under the former ones. */
interface RenamedObjects {
  readonly baseline: <T extends KnownFaults>(recorded: T) => T;
  readonly accept: (recorded: readonly Acceptance[]) => Acceptance[];
}

/**
 * A chart may do anything with its release's name, so the former names come from rendering it again. That is done only
 * if a record mentions the folder of a chart that has another name.
 */
export async function renamedObjects(
  inputs: readonly Input[],
  baseline: KnownFaults | undefined,
  loadWithFormerNames: () => Promise<Input[]>,
): Promise<RenamedObjects> {
  const accepted = inputs[0]?.config.accept.map(({ object }) => object) ?? [];
  const records = [...(baseline?.deadlock ?? []), ...(baseline?.race ?? []), ...accepted].join('\n');
  const charts = inputs.flatMap(({ entries }) => entries.filter(({ kind }) => kind === 'helm'));
  const isMentioned = await Promise.all(
    charts.map(async ({ path }) => {
      const former = releaseNamedAfterPath(path);
      return records.includes(former) && former !== (await releaseNamedAfterChart(path));
    }),
  );
  const formers = isMentioned.includes(true) ? await loadWithFormerNames() : [];
  const byInput = formers.map((former) =>
    renamingsOf(
      former,
      inputs.find(({ label }) => label === former.label),
    ),
  );
  const translated = (signatures: readonly string[]): string[] => [
    ...signatures,
    ...byInput.flatMap((renamings) => translate(signatures, renamings)),
  ];
  return {
    baseline: (recorded) => ({ ...recorded, deadlock: translated(recorded.deadlock), race: translated(recorded.race) }),
    accept: (recorded) => recorded.map((acceptance) => withRenamed(acceptance, byInput.flat())),
  };
}

/** Pairs the objects of one kind that one template renders, in their order. */
function renamingsOf(former: Input, now: Input | undefined): Renaming[] {
  const byTemplate = (input: Input | undefined): Map<string, KubeObject[]> =>
    groupBy(objectsIn(input ? [input.root] : []), ({ type, origin }) => `${type} ${origin.file}`);
  const current = byTemplate(now);
  return [...byTemplate(former)].flatMap(([template, objects]) => {
    const others = current.get(template);
    if (others?.length !== objects.length) return [];
    return objects.map((object, index): Renaming => [object, others[index]!]).filter(([a, b]) => a.key !== b.key);
  });
}

function translate(signatures: readonly string[], renamings: readonly Renaming[]): string[] {
  const firstWord = (object: KubeObject): string => referenceTo({ ...object, cluster: undefined });
  const names = new Map(renamings.map(([former, now]) => [firstWord(former), firstWord(now)]));
  return names.size === 0
    ? []
    : signatures.map((signature) => signature.replace(/\S+/g, (word) => names.get(word) ?? word));
}

function withRenamed(acceptance: Acceptance, renamings: readonly Renaming[]): Acceptance {
  const lost = renamings.filter(([former]) => namesObject(acceptance.object, former));
  return { ...acceptance, renamed: lost.map(([, now]) => now.key) };
}
