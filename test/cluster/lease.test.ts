import { describe, expect, it } from 'vitest';
import { EmbeddedCluster } from '../../src/cluster/embedded/embedded-cluster.ts';
import { VirtualClock } from '../../src/cluster/embedded/virtual-clock.ts';
import { Lease } from '../../src/cluster/lease.ts';
import { ApiError, type Cluster } from '../../src/cluster/port.ts';
import { withWriteGuard } from '../../src/controller-runtime/guarded-cluster.ts';
import { knownType } from '../../src/controller-runtime/resource-types.ts';
import { sleep, type Clock } from '../../src/model/clock.ts';

const ADDRESS = { type: knownType('coordination.k8s.io/v1', 'Lease'), namespace: 'default', name: 'lock' };
const never = new AbortController().signal;
const unreachable = () => new ApiError(0, 'Unreachable', 'no answer');

function world() {
  const clock = new VirtualClock();
  const cluster = new EmbeddedCluster(clock);
  const lease = (holder: string, through: Cluster = cluster, time: Clock = clock) =>
    new Lease(through, time, { namespace: 'default', name: 'lock', holder });
  const link = { isDown: false };
  const flaky = withWriteGuard(cluster, () => {
    if (link.isDown) throw unreachable();
  });
  return { clock, cluster, lease, link, flaky, pass: (time: number) => clock.run(sleep(clock, time)) };
}

describe('a Lease', () => {
  it('goes to one of several who ask at once, and stays there while it is renewed', async () => {
    const { clock, lease, pass } = world();
    const leases = ['a', 'b', 'c'].map((name) => lease(name));
    const named: string[] = [];
    for (const one of leases) void one.acquire(never, (holder) => named.push(holder));
    await pass(600_000);
    expect(leases.map((one) => one.isHeld())).toEqual([true, false, false]);
    expect(named).toEqual(['a', 'a']);

    await clock.run(leases[0]!.release({ remove: false }));
    await pass(1000);
    expect(leases.filter((one) => one.isHeld())).toHaveLength(1);
    expect(leases[0]!.lost.aborted).toBe(false);
  });

  it.each([0, 3_600_000, -3_600_000])(
    'lapses within 15 s, after its holder has given up (clocks %i ms apart)',
    async (skew) => {
      const { clock, lease, link, flaky, pass } = world();
      const skewed = { now: () => clock.now() + skew, after: clock.after.bind(clock) };
      const [first, second] = [lease('a', flaky, skewed), lease('b')];
      await clock.run(first.acquire(never));
      const taken = second.acquire(never);
      await pass(30_100);
      expect(second.isHeld()).toBe(false);

      link.isDown = true;
      const cut = clock.now();
      let gaveUp = Infinity;
      first.lost.addEventListener('abort', () => (gaveUp = clock.now()));
      await clock.run(taken);
      expect(clock.now() - cut).toBeLessThanOrEqual(15_000);
      expect(clock.now() - gaveUp).toBeGreaterThanOrEqual(3000);
      expect(first.lost.reason.message).toBe('Lease default/lock could not be renewed in time.');
    },
  );

  it('outlasts a short outage, and a renewal whose answer was lost', async () => {
    const { clock, cluster, lease, link, flaky, pass } = world();
    let answersLost = 1;
    const patch: Cluster['patch'] = async (...request) => {
      const answer = await flaky.patch(...request);
      if (answersLost-- > 0) throw unreachable();
      return answer;
    };
    const held = lease('a', { ...flaky, patch });
    await clock.run(held.acquire(never));
    await pass(20_000);
    link.isDown = true;
    await pass(5000);
    link.isDown = false;
    await pass(60_000);
    expect(held.isHeld()).toBe(true);
    await clock.run(held.release({ remove: true }));
    expect(await clock.run(cluster.get(ADDRESS))).toBeUndefined();
  });

  it('stays held while each renewal takes 4 s to be answered', async () => {
    const { clock, cluster, lease, flaky, pass } = world();
    const patch: Cluster['patch'] = (...request) => sleep(clock, 4000).then(() => cluster.patch(...request));
    const held = lease('a', { ...flaky, patch });
    await clock.run(held.acquire(never));
    await pass(60_000);
    expect([held.isHeld(), held.lost.aborted]).toEqual([true, false]);
  });

  it('is lost when someone takes it, whose hold a release then leaves alone', async () => {
    const { clock, cluster, lease, pass } = world();
    const held = lease('a');
    await clock.run(held.acquire(never));
    await clock.run(cluster.patch(ADDRESS, { spec: { holderIdentity: 'b' } }));
    await pass(2500);
    expect(held.lost.reason.message).toContain('was taken over or deleted');
    await clock.run(held.release({ remove: true }));
    expect(await clock.run(cluster.get(ADDRESS))).toMatchObject({ spec: { holderIdentity: 'b' } });
  });

  it('is not held by a process that wakes from suspension before its timers fire', async () => {
    const { clock, cluster, lease } = world();
    let slept = 0;
    const held = lease('a', cluster, { now: () => clock.now() + slept, after: clock.after.bind(clock) });
    await clock.run(held.acquire(never));
    slept = 10_000;
    expect(held.isHeld()).toBe(false);
  });

  it('stops waiting on a signal, and does not wait out a refusal', async () => {
    const { clock, cluster, lease } = world();
    await clock.run(lease('a').acquire(never));
    const stop = new AbortController();
    clock.after(3500, () => stop.abort(new Error('enough')));
    await expect(clock.run(lease('b').acquire(stop.signal))).rejects.toThrow('enough');
    const homeless = new Lease(cluster, clock, { namespace: 'missing', name: 'lock', holder: 'c' });
    await expect(clock.run(homeless.acquire(never))).rejects.toMatchObject({ status: 404 });
  });
});
