import { configDefaults, defineConfig } from 'vitest/config';

const LIVE_TESTS = 'test/**/*.live.test.ts';

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: [...configDefaults.exclude, LIVE_TESTS],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'live',
          include: [LIVE_TESTS],
          globalSetup: 'test/control-plane/global-setup.ts',
          // The files share one control plane, and webhooks and CRDs reach across namespaces.
          fileParallelism: false,
          sequence: { groupOrder: 1 },
          testTimeout: 180_000,
          hookTimeout: 180_000,
          expect: { poll: { timeout: 60_000, interval: 50 } },
        },
      },
    ],
  },
});
