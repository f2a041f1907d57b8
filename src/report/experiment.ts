import type { ExperimentEvent } from '../learn/experiment/experiment.ts';
import { formatDuration } from '../model/duration.ts';
import { nameOf } from '../model/object.ts';
import { namesOf } from '../model/phrases.ts';
import { plain } from './text-format.ts';

const MOST_NAMED = 3;

/** One line of an experiment's progress. */
export function experimentLine(event: ExperimentEvent): string {
  if (event.type === 'note') return plain(event.message);
  if (event.type === 'installed')
    return `An object counts as stuck after ${formatDuration(event.settle)} in which nothing happens.`;
  const { number, trial, objects, timeLeft } = event;
  const absent = ('withheld' in trial ? trial.withheld : trial.removed).map((one) => objects[one]!);
  const step = 'withheld' in trial ? 'install' : `delete ${nameOf(objects[trial.subject]!)}`;
  const without = absent.length > 0 ? ` without ${namesOf(absent, MOST_NAMED)}` : '';
  const left = timeLeft === undefined ? '' : ` (about ${formatDuration(timeLeft)} left)`;
  return plain(`Trial ${number}${left}: ${step}${without}`);
}
