// Runs experiments on a range of seeded stacks: `FROM TO`, or one `SEED`, whose trials are then printed.
// OBJECTS sets the size of the stacks. With SEARCH_ONLY=1, the outcome of each trial is computed instead.
import { learnedFrom } from '../../../src/learn/experiment/found-rules.ts';
import { experimentLine } from '../../../src/report/experiment.ts';
import { seedsOfArguments } from '../../control-plane/seeds.ts';
import { needsIn, scoreOf, scoreOnModel, stackOfSeed, textOf } from './score.ts';

const seeds = seedsOfArguments('test:experiments');
const size = process.env.OBJECTS ? Number(process.env.OBJECTS) : undefined;
const isTraced = seeds.length === 1 && !process.env.SEARCH_ONLY;
const total = { sought: 0, missed: 0, invented: 0, saidReady: 0, saidExists: 0, faults: 0, trials: 0 };
for (const seed of seeds) {
  const stack = stackOfSeed(seed, size);
  const onEvent = isTraced ? (event) => console.log(experimentLine(event)) : undefined;
  const score: any = await (process.env.SEARCH_ONLY ? scoreOnModel(stack) : scoreOf(stack, onEvent));
  if (isTraced) {
    for (const need of stack.needs) console.log(`hidden: ${stack.kinds[need.subject]} ${textOf(need)} ${need.state}`);
    for (const need of needsIn(score.result)) console.log(`found: ${textOf(need)} ${need.state}`);
    for (const note of learnedFrom(score.result).notes.flatMap(({ items }) => items)) console.log(note);
  }
  for (const key of Object.keys(total)) total[key] += score[key].length ?? score[key];
  for (const key of ['missed', 'invented', 'faults'])
    if (score[key].length > 0) console.log(`seed ${seed}, ${key}: ${score[key].join(', ')}`);
}
const { sought, missed, invented, saidReady, saidExists, faults, trials } = total;
const share = 1 - missed / (sought || 1);
console.log(`Found ${sought - missed} of ${sought} needs (${(100 * share).toFixed(1)}%), and invented ${invented}.`);
console.log(
  `${saidReady} say "ready" where "exists" is enough, and ${saidExists} the reverse. A stack took ${(trials / seeds.length).toFixed(1)} trials.`,
);
process.exitCode = Number(share < 0.95 || invented > 0 || faults > 0);
