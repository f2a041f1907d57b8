import { listAt, recordAt, type Json, type JsonObject } from '../../model/json.ts';

/** Adds entries to a pod spec's `resourceClaims`, and gives them to the containers and init containers that pass. */
export function withClaims(
  podSpec: JsonObject,
  claims: readonly (JsonObject & { name: string })[],
  isGiven: (container: Json) => boolean = () => true,
): JsonObject {
  if (claims.length === 0) return podSpec;
  const give = (container: Json): Json => {
    const all = [...listAt(container, 'resources', 'claims'), ...claims.map(({ name }) => ({ name }))];
    return { ...recordAt(container), resources: { ...recordAt(container, 'resources'), claims: all } };
  };
  const containers = (field: string): Json[] | undefined =>
    podSpec[field] === undefined ? undefined : listAt(podSpec, field).map((one) => (isGiven(one) ? give(one) : one));
  return {
    ...podSpec,
    resourceClaims: [...listAt(podSpec, 'resourceClaims'), ...claims],
    containers: containers('containers'),
    initContainers: containers('initContainers'),
  };
}
