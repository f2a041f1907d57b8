import { configDefaults, defineConfig } from 'vitest/config';

const LIVE_TESTS = 'test/**/*.live.test.ts';
/** The fault simulations bundle themselves, and need no second transform. */
const server = { deps: { external: [/\/\.tools\/faults-/] } };

export default defineConfig({
  test: {
    globalSetup: 'test/global-setup.ts',
    // Each worker runs a control plane and several commands at once. More would starve each other on two cores.
    maxWorkers: 2,
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: [...configDefaults.exclude, LIVE_TESTS],
          server,
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: 'live',
          include: [LIVE_TESTS],
          globalSetup: 'test/control-plane/global-setup.ts',
          server,
          testTimeout: 180_000,
          hookTimeout: 180_000,
          expect: { poll: { timeout: 60_000, interval: 50 } },
        },
      },
    ],
  },
});
