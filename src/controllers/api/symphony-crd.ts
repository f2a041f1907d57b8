import {
  CONDITIONS,
  definition,
  flag,
  list,
  OBSERVED_GENERATION,
  record,
  rules,
  textMap,
  time,
} from '../../controller-runtime/crd-schema.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { BINDINGS, column, NAME, SHARED_SPEC_FIELDS, STAYS_IN_ITS_CLUSTER, variables } from './composition-crds.ts';
import type { Binding, SharedSpec, SynthesisEnvVar } from './types.ts';

export type Variation = {
  synthesizer: { name: string };
  bindings?: Binding[];
  synthesisEnv?: SynthesisEnvVar[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  optional?: boolean;
  dependsOn?: { synthesizer: string }[];
};

export type Symphony = LiveObject & {
  metadata: { namespace: string };
  spec: SharedSpec & { variations?: Variation[] };
};

const VARIATION = record(
  {
    synthesizer: record({ name: NAME }, { required: ['name'] }),
    bindings: BINDINGS,
    synthesisEnv: variables(25),
    labels: textMap({ description: 'An empty value removes the key.' }),
    annotations: textMap({ description: 'An empty value removes the key.' }),
    optional: flag({ description: "Leave it out of the Symphony's status." }),
    dependsOn: list(record({ synthesizer: NAME }, { required: ['synthesizer'] }), { maxItems: 50 }),
  },
  { required: ['synthesizer'] },
);

export const SYMPHONY_SPEC = record(
  {
    variations: list(VARIATION, { maxItems: 500 }),
    bindings: BINDINGS,
    synthesisEnv: variables(50),
    ...SHARED_SPEC_FIELDS,
  },
  rules(STAYS_IN_ITS_CLUSTER),
);

export const SYMPHONY_CRD = definition({
  kind: 'Symphony',
  description: 'One Composition for each of several Synthesizers, with shared inputs.',
  spec: SYMPHONY_SPEC,
  status: record({
    observedGeneration: OBSERVED_GENERATION,
    ...{ synthesized: time(), reconciled: time(), ready: time() },
    conditions: CONDITIONS,
  }),
  columns: [
    column('Status', '.status.conditions[?(@.type=="Ready")].reason'),
    column('Message', '.status.conditions[?(@.type=="Ready")].message'),
  ],
});
