import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { inject } from 'vitest';
import { plane } from '../control-plane/live.ts';

export const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
/** The folder that `npm run release` wrote. */
export const release = join(inject('source'), 'release');

export const run = (program: string, args: string[], cwd?: string, env = {}) =>
  promisify(execFile)(program, args, {
    cwd,
    maxBuffer: 1 << 26,
    env: { ...process.env, NO_COLOR: '1', KUBECONFIG: plane.kubeconfig, ...env },
  });
