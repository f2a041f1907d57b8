// The fields of a PodCliqueSet's CRD that share devices.
import { anyRecord, keyedBy, list, record, text } from '../../controller-runtime/crd-schema.ts';
import type { JsonObject } from '../../model/json.ts';
import { MOST_SHARED, SCOPES } from '../model/sharing.ts';
import { MOST_CLIQUES } from '../model/validate.ts';

const NAME = text({ minLength: 1, maxLength: 253 });
const BY_NAME = { maxItems: MOST_SHARED, ...keyedBy('name') };

export const CLAIM_TEMPLATES = list(
  record(
    { name: NAME, templateSpec: anyRecord({ description: 'As the spec of a ResourceClaimTemplate.' }) },
    { required: ['name', 'templateSpec'] },
  ),
  BY_NAME,
);

/** `filters` are the lists that an entry's filter may have. */
export function resourceSharing(...filters: string[]): JsonObject {
  const names = list(text({ maxLength: 63 }), { maxItems: MOST_CLIQUES });
  const entry = {
    name: { ...NAME, description: 'An entry of resourceClaimTemplates, or else a ResourceClaimTemplate.' },
    namespace: text({ maxLength: 63, description: "Of the ResourceClaimTemplate. By default, the set's." }),
    scope: text({ enum: SCOPES }),
    filter: filters.length > 0 ? record(Object.fromEntries(filters.map((field) => [field, names]))) : undefined,
  };
  return list(record(entry, { required: ['name', 'scope'] }), BY_NAME);
}
