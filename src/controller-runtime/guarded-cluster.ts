import type { Address, Cluster } from '../cluster/port.ts';

/**
 * Wraps a cluster so that `beforeWrite` runs before each write, and can refuse it by throwing. Each write is in
 * `inFlight` until it has been answered.
 */
export function withWriteGuard(
  cluster: Cluster,
  beforeWrite: (verb: string, address: Address) => void,
  inFlight = new Set<Promise<unknown>>(),
): Cluster {
  const write = async <T>(verb: string, address: Address, send: () => Promise<T>): Promise<T> => {
    beforeWrite(verb, address);
    const answer = send();
    inFlight.add(answer);
    return answer.finally(() => inFlight.delete(answer));
  };
  return {
    resolve: (kind) => cluster.resolve(kind),
    discover: (earlier) => cluster.discover(earlier),
    get: (address) => cluster.get(address),
    list: (collection) => cluster.list(collection),
    watch: (collection, version, signal) => cluster.watch(collection, version, signal),
    getRaw: cluster.getRaw && ((path, accept) => cluster.getRaw!(path, accept)),
    close: () => cluster.close(),
    as: cluster.as && ((user) => withWriteGuard(cluster.as!(user), beforeWrite, inFlight)),
    exec: cluster.exec && ((pod, command) => write('exec', pod, () => cluster.exec!(pod, command))),
    apply: (address, body, options) => write('apply', address, () => cluster.apply(address, body, options)),
    create: (address, body, options) => write('create', address, () => cluster.create(address, body, options)),
    patch: (address, patch, options) => write('patch', address, () => cluster.patch(address, patch, options)),
    delete: (address, options) => write('delete', address, () => cluster.delete(address, options)),
  };
}
