// Loaded before a command that is given `HELD_TIMEOUT`. SIGUSR2 makes its timer fire at once.
const HOUR = 3_600_000;
const { setTimeout: realSetTimeout, clearTimeout: realClearTimeout } = globalThis;
const held = new Map();

globalThis.setTimeout = (callback, delay, ...args) => {
  const timer = realSetTimeout(callback, delay, ...args);
  if (delay > HOUR * 0.9 && delay <= HOUR) held.set(timer, callback);
  return timer;
};

globalThis.clearTimeout = (timer) => {
  held.delete(timer);
  realClearTimeout(timer);
};

process.on('SIGUSR2', () => {
  for (const [timer, callback] of [...held]) {
    clearTimeout(timer);
    callback();
  }
});
