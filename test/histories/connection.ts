import { ApiError, type Address, type Cluster } from '../../src/cluster/port.ts';

/** Discovery of one API group answers 503 for some requests in a row. */
export interface Outage {
  group: string;
  /** How many requests succeed first. */
  after: number;
  length: number;
}

const MOST_WRITES_TO_ONE_OBJECT = 200;

/** One command's way to the cluster. It fails discovery, and it stops a loop that writes one object again and again. */
export function connection(real: Cluster, outage: Outage | undefined, onLoop: (address: Address) => void): Cluster {
  let discoveries = 0;
  const isDown = () => outage && ++discoveries > outage.after && discoveries <= outage.after + outage.length;
  const writes = new Map<string, number>();
  const counted =
    (verb: 'apply' | 'create' | 'patch' | 'delete') =>
    async (address: Address, ...rest: any[]) => {
      const key = `${address.type.kind}/${address.namespace}/${address.name}`;
      writes.set(key, (writes.get(key) ?? 0) + 1);
      if (writes.get(key)! <= MOST_WRITES_TO_ONE_OBJECT || address.name.startsWith('tideway.'))
        return (real[verb] as any)(address, ...rest);
      onLoop(address);
      throw new Error('The test has stopped a loop.');
    };
  const overrides: Partial<Cluster> = {
    async resolve(kind) {
      if (kind.group === outage?.group && isDown()) throw new ApiError(503, 'ServiceUnavailable', 'discovery is down');
      return real.resolve(kind);
    },
    async discover() {
      const found = await real.discover();
      const lost = found.types.filter(({ group }) => group === outage?.group);
      if (lost.length === 0 || !isDown()) return found;
      return {
        types: found.types.filter((type) => !lost.includes(type)),
        unavailable: [...found.unavailable, `${lost[0].group}/${lost[0].version}`],
      };
    },
    apply: counted('apply'),
    create: counted('create'),
    patch: counted('patch'),
    delete: counted('delete'),
  };
  return new Proxy(real, { get: (_, name) => overrides[name] ?? real[name]?.bind?.(real) });
}
