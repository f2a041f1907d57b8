import { readFileSync } from 'node:fs';

/** A spread with more after it, which a rest pattern cannot have. */
const LEADING_SPREAD = /\{(?=\s+\.\.\.[\w.#]+,)/g;

/**
 * Node.js 20 gives each `{ ...a, b }` a hidden class of its own, which slows all code that reads it, and js-yaml makes
 * its parser's state so for every document. An empty spread in front changes no meaning, and lets them share one.
 */
export const steadyShapesPlugin = {
  name: 'steady-shapes',
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$|js-yaml\.mjs$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(LEADING_SPREAD, '{ ...(void 0),'),
      loader: 'default',
    }));
  },
};
