import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/**
 * From its next collection on, has V8 collect garbage once the heap has grown by `percent`, where it would wait for
 * four times its size. The less it may grow, the more CPU time many small objects cost.
 */
export function limitHeapGrowth(percent: number): void {
  setFlagsFromString(`--heap-growing-percent=${percent}`);
}

/** For a heap that already holds large texts, which are cheap to collect. */
export function keepHeapLean(): void {
  limitHeapGrowth(20);
  setFlagsFromString('--expose-gc');
  runInNewContext('globalThis.gc?.()');
}
