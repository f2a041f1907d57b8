import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/**
 * Has V8 collect garbage once the heap has grown by `percent`, where it would wait for four times its size. A fifth is
 * cheap if the heap holds large texts. For many small objects it costs a quarter more CPU time.
 */
export function keepHeapLean(percent = 20): void {
  setFlagsFromString(`--heap-growing-percent=${percent}`);
  // V8 sets its next limit only after a collection.
  setFlagsFromString('--expose-gc');
  runInNewContext('globalThis.gc?.()');
}
