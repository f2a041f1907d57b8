import { AsyncLocalStorage } from 'node:async_hooks';

/**
 * A value that all the asynchronous steps of one piece of work share. While an `AsyncLocalStorage` is enabled, Node.js
 * tracks every promise of the process, which slows the run that follows a load. This one is disabled between uses.
 */
export class AsyncScope<Value> {
  readonly #storage = new AsyncLocalStorage<Value>();
  #unfinished = 0;

  get current(): Value | undefined {
    return this.#storage.getStore();
  }

  /** Work that has failed never counts as finished, since its other steps may go on and still need the value. */
  async run<T>(value: Value, work: () => Promise<T>): Promise<T> {
    this.#unfinished++;
    const result = await this.#storage.run(value, work);
    if (--this.#unfinished === 0) this.#storage.disable();
    return result;
  }
}
