import type { Bug } from '../faults/bundle.ts';

export interface PlantedFault {
  name: string;
  /** What the oracle says of it. */
  symptom: RegExp;
  /** An even seed that shows it. In memory a search starts there, which a change to the generator makes longer. */
  seed: number;
  /** It shows only in a chart, and so only on a real control plane. */
  needsHelm?: boolean;
  /** The edits that bring it back. Where the engine has two defences, there are two. */
  bugs: Bug[];
}

/** Faults to plant in the engine, each of which the histories must catch. */
export const PLANTED_FAULTS: PlantedFault[] = [
  {
    name: "a StatefulSet's claims that do not count as its cascade",
    symptom: /^run \d+: PersistentVolumeClaim\/.*\/data-.* is gone/,
    seed: 30,
    bugs: [
      [
        'engine/deletion/cascade.ts',
        'if (this.#going.has(uid)) return;',
        'if (this.#going.has(uid) || live.kind === CLAIM) return;',
      ],
    ],
  },
  {
    name: 'a tombstone that is called gone because its version is not served',
    symptom: /(Widget|Gadget).* is reported as deleted, and is still there/,
    seed: 0,
    bugs: [
      ['cluster/kube/kube-cluster.ts', /if \(error.objectName \|\| .*\) return undefined;/, 'return undefined;'],
      [
        'cluster/embedded/embedded-cluster.ts',
        /const served = this.kinds.find\(type\) \?\? .*/,
        'const served = this.kinds.find(type); if (!served) return undefined;',
      ],
    ],
  },
  {
    name: 'a declared object that is pruned as its own predecessor while discovery fails',
    symptom: /Gadget.* is gone, though it is declared/,
    seed: 244,
    bugs: [
      ['engine/clients/resolve-scopes.ts', ' ?? recorded.get(typeOf(kind))', ''],
      ['revision/deletion-policy.ts', 'twin && twin.key !== object.key', 'false'],
    ],
  },
  {
    name: 'a ceded caBundle that is not named',
    symptom: /caBundle is .* the result does not name it/,
    seed: 34,
    bugs: [
      [
        'engine/write/unapplied-fields.ts',
        'return distinct(fields);',
        "return distinct(fields).filter(({ reason }) => reason !== 'injected');",
      ],
    ],
  },
  {
    name: 'a predecessor that is deleted before its successor is validated',
    symptom: /its successor is invalid/,
    seed: 0,
    bugs: [
      ['engine/write/recreation.ts', 'if (hasStatus(error, 409)) return;', 'if (hasStatus(error, 409, 422)) return;'],
    ],
  },
  {
    name: 'a keep annotation that does not count inside a Namespace or a CRD',
    symptom: /theirs.* is gone, though it has a keep annotation/,
    seed: 16,
    bugs: [
      [
        'revision/deletion-policy.ts',
        'const kept = keptDependentOf(deletion, policy);',
        'const kept = policy.force && isContainer(deletion.entry.object) ? undefined : keptDependentOf(deletion, policy);',
      ],
    ],
  },
  {
    name: 'a changed value that is dropped beside a generated one',
    symptom: /beside its generated part was dropped/,
    seed: 4,
    needsHelm: true,
    bugs: [
      [
        'revision/generated/generated-values.ts',
        'isKept ? livePartsOf(compact, spans, texts.live, this.#budget) : []',
        'isKept ? undefined : []',
      ],
    ],
  },
];
