// What the commands share that play a range of seeds on fresh control planes.
import pLimit from 'p-limit';
import { startControlPlane, type ControlPlane } from './control-plane.ts';

/** What seeds leave behind makes each list of the whole cluster longer. */
const SEEDS_PER_PLANE = 100;

/** Reads `FROM TO`, or one `SEED`, from the command line. */
export function seedsOfArguments(script: string): number[] {
  const words = process.argv.slice(2);
  if (words.length === 0 || words.length > 2 || !words.every((word) => /^\d+$/.test(word))) {
    console.error(`Usage: npm run ${script} -- SEED | FROM TO`);
    process.exit(2);
  }
  const [from, to = from + 1] = words.map(Number);
  return Array.from({ length: to - from }, (_, index) => from + index);
}

export async function playSeeds(
  seeds: number[],
  atOnce: number,
  play: (seed: number, plane: ControlPlane) => Promise<void>,
): Promise<void> {
  const limit = pLimit(atOnce);
  // The control plane starts when the first of its seeds has its turn.
  const playOnOnePlane = async (batch: number[]) => {
    let plane: Promise<ControlPlane> | undefined;
    try {
      await Promise.all(batch.map((seed) => limit(async () => play(seed, await (plane ??= startControlPlane())))));
      console.error(`Seeds ${batch[0]} to ${batch.at(-1)} are done.`);
    } finally {
      await (await plane)?.stop();
    }
  };
  await Promise.all(
    Array.from({ length: Math.ceil(seeds.length / SEEDS_PER_PLANE) }, (_, index) =>
      playOnOnePlane(seeds.slice(index * SEEDS_PER_PLANE, (index + 1) * SEEDS_PER_PLANE)),
    ),
  );
}
