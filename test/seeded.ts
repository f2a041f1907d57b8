import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

/** Choices that are the same on every run. */
export function seeded(seed) {
  const generator = xoroshiro128plus(seed);
  generator.jump();
  const between = (low, high) => uniformInt(generator, low, high);
  const pick = (items) => items[between(0, items.length - 1)];
  const chance = (percent) => between(1, 100) <= percent;
  const times = (low, high, make) => Array.from({ length: between(low, high) }, (_, index) => make(index));
  return { between, pick, chance, times };
}
