import {
  CONDITIONS,
  definition,
  flag,
  keyedBy,
  list,
  OBSERVED_GENERATION,
  record,
  rules,
  text,
} from '../../controller-runtime/crd-schema.ts';
import type { JsonObject } from '../../model/json.ts';
import { KAI } from '../model/pod-group-topology.ts';
import { BINDING } from '../model/topology.ts';

/** KAI's limit. */
const MOST_LEVELS = 16;

const DOMAIN = { minLength: 1, maxLength: 63, pattern: '^[a-z][a-z0-9-]*$' };
const LABEL_KEY = '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$';

const requiredOf = (of: string): string =>
  `(has(${of}.packDomain) ? ${of}.packDomain : has(${of}.pack) && has(${of}.pack.required) ? ${of}.pack.required : '')`;
const preferredOf = (of: string): string =>
  `(has(${of}.pack) && has(${of}.pack.preferred) ? ${of}.pack.preferred : '')`;

export const TOPOLOGY_CONSTRAINT = record(
  {
    topologyName: text({ maxLength: 253, description: `A ${BINDING}. By default, that of the group or the set.` }),
    pack: record({
      required: text({ ...DOMAIN, description: 'Its pods are placed in one such domain, or stay pending.' }),
      preferred: text({ ...DOMAIN, description: 'Its pods are placed in one such domain if there is room.' }),
    }),
    packDomain: text({ ...DOMAIN, description: 'The old name of pack.required.' }),
  },
  rules({
    'a topologyConstraint needs pack.required or pack.preferred': `${requiredOf('self')} != '' || ${preferredOf('self')} != ''`,
    'packDomain is the old name of pack.required, so give only one':
      '!(has(self.packDomain) && has(self.pack) && has(self.pack.required))',
    'the domains cannot be changed': [requiredOf, preferredOf]
      .map((at) => `${at('self')} == ${at('oldSelf')}`)
      .join(' && '),
    'topologyName cannot be changed':
      '!has(oldSelf.topologyName) || has(self.topologyName) && self.topologyName == oldSelf.topologyName',
  }),
);

/** A rule for whatever has a constraint. */
export const KEEPS_CONSTRAINT = {
  'a topologyConstraint cannot be added or removed': 'has(self.topologyConstraint) == has(oldSelf.topologyConstraint)',
};

export function bindingCrd(group: string): JsonObject {
  const level = record(
    { domain: text(DOMAIN), key: text({ maxLength: 316, pattern: LABEL_KEY, description: 'A node label.' }) },
    { required: ['domain', 'key'] },
  );
  const reference = { schedulerName: text(), topologyReference: text() };
  const required = Object.keys(reference);
  return definition({
    group,
    kind: BINDING,
    scope: 'Cluster',
    description: 'Binds topology domains, such as zone and rack, to node labels.',
    shortNames: ['ct'],
    spec: record(
      {
        levels: list(level, {
          description: 'Broadest first.',
          minItems: 1,
          maxItems: MOST_LEVELS,
          ...rules({
            'each level needs a domain of its own': 'self.all(a, self.exists_one(b, a.domain == b.domain))',
            'each level needs a key of its own': 'self.all(a, self.exists_one(b, a.key == b.key))',
          }),
        }),
        schedulerTopologyBindings: list(record({ ...reference, schedulerName: text({ enum: [KAI] }) }, { required }), {
          description: "Names a scheduler's own topology, which is then compared with the levels and not written.",
          ...keyedBy('schedulerName'),
        }),
      },
      { required: ['levels'] },
    ),
    status: record({
      observedGeneration: OBSERVED_GENERATION,
      conditions: CONDITIONS,
      schedulerTopologyStatuses: list(
        record({
          ...reference,
          inSync: flag(),
          schedulerBackendTopologyObservedGeneration: OBSERVED_GENERATION,
          message: text(),
        }),
      ),
    }),
    columns: [{ name: 'Domains', type: 'string', jsonPath: '.spec.levels[*].domain' }],
  });
}
