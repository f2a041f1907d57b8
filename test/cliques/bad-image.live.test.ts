import { afterAll, describe, expect, it } from 'vitest';
import type { PodFate } from '../control-plane/kubelet.ts';
import { Site } from '../day-two/stack.ts';
import { cliqueHarness } from './harness.ts';
import { clique, set } from './sets.ts';

const { start, stage } = await cliqueHarness();
const controller = start();
afterAll(() => controller.stop());

const MISSING = { waiting: 'ImagePullBackOff', message: 'manifest unknown' };

async function site(decide: (pod) => PodFate) {
  const { namespace, shard } = await stage();
  const stack = new Site(namespace);
  const kubelet = await stack.runPods(decide);
  const apply = (image: string) => {
    const body = set([clique('a', 3, { minAvailable: 1 }, { containers: [{ name: 'main', image }] })]);
    return stack.apply([{ ...body, metadata: { name: 'p', labels: { shard } } }]);
  };
  return { apply, kubelet };
}

describe.concurrent('an apply of a set', () => {
  const byImage = (pod): PodFate => (pod.spec.containers[0].image === 'app:missing' ? MISSING : 'ready');
  const FAILED = { code: 1, stdout: expect.stringMatching(/pod p-0-a-\S+ cannot pull app:missing.*manifest unknown/) };

  it('fails for an image that does not exist, and the next one mends it', async () => {
    const { apply } = await site(byImage);
    expect(await apply('app:missing')).toMatchObject(FAILED);
    expect((await apply('app:1')).code).toBe(0);
  });

  it('fails when such an image stalls an update, although the quorum holds', async () => {
    const { apply } = await site(byImage);
    expect((await apply('app:1')).code).toBe(0);
    expect(await apply('app:missing')).toMatchObject(FAILED);
  });

  it('waits while only a spare pod fails', async () => {
    let others: PodFate = 'pending';
    const { apply, kubelet } = await site((pod) => {
      if (pod.spec.hostname !== 'p-0-a-0') return others;
      // Longer than a missing image is given.
      setTimeout(() => ((others = 'ready'), kubelet.review()), 6000).unref();
      return MISSING;
    });
    expect((await apply('app:1')).code).toBe(0);
  });
});
