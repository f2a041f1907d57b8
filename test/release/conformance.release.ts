import { expect, test } from 'vitest';
import { describeConformance } from '../cluster/conformance.ts';
import { cluster } from '../control-plane/live.ts';
import { run } from './built.ts';
import { OLDEST_KUBERNETES } from './tools.ts';

test('the control plane is the oldest that the README names', async () => {
  const { major, minor } = JSON.parse((await run('kubectl', ['get', '--raw', '/version'])).stdout);
  expect(`${major}.${parseInt(minor)}`).toBe(OLDEST_KUBERNETES);
});

describeConformance(cluster, { isKubernetes130: true });
