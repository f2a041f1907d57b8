import type { Address, Cluster, ResourceType } from '../../../src/cluster/port.ts';

/** Like the real client, remembers how a kind was served until a `get` or a `delete` finds that it no longer is. */
export function withCachedDiscovery(cluster: Cluster): Cluster {
  const hits = new Map<string, ResourceType>();
  const keyOf = ({ group, kind }: { group: string; kind: string }, version = '') => `${group}/${version}/${kind}`;
  const forgetIfUnserved = async ({ type }: Address) => {
    if (!(await cluster.resolve(type))) for (const version of ['', type.version]) hits.delete(keyOf(type, version));
  };
  return {
    ...cluster,
    async resolve(kind) {
      const key = keyOf(kind, kind.version);
      const type = hits.get(key) ?? (await cluster.resolve(kind));
      if (type) hits.set(key, type);
      return type;
    },
    get: (address) => cluster.get(address).finally(() => forgetIfUnserved(address)),
    delete: (address, options) => cluster.delete(address, options).finally(() => forgetIfUnserved(address)),
  };
}
