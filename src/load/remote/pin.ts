import { createHash } from 'node:crypto';
import { InvalidSource } from '../result/result.ts';

/** What a remote source turned out to be when it was downloaded. */
export interface Pin {
  /** Of a git source. */
  readonly commit?: string;
  /** Of a chart. */
  readonly version?: string;
  /** Of the manifest in an OCI registry, and otherwise of the chart's archive or the file. */
  readonly digest?: string;
}

export interface Downloaded {
  readonly path: string;
  readonly pin: Pin;
}

/** A server gave something other than what is pinned. */
export class PinMismatch extends InvalidSource {
  constructor(what: string, found: string | undefined, pinned: string) {
    super('not-fetched', `its ${what} is ${found}, and ${pinned} is pinned`);
  }
}

export function verifyPin(found: Pin, pinned: Pin): void {
  for (const key of ['commit', 'version', 'digest'] as const) {
    if (pinned[key] !== undefined && found[key] !== pinned[key]) throw new PinMismatch(key, found[key], pinned[key]);
  }
}

export function digestOf(content: Buffer | string): string {
  return `sha256:${createHash('sha256').update(content).digest('hex')}`;
}
