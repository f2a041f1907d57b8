// Runs the search alone, on trials whose outcomes are worked out from the hidden needs. No cluster takes part.
import { DeletionSearch } from '../../../src/learn/experiment/search/deletion-search.ts';
import { InstallSearch } from '../../../src/learn/experiment/search/install-search.ts';
import { appliedEvent, readyEvent, type Trials } from '../../../src/learn/experiment/search/trials.ts';
import { range } from '../../../src/model/collections.ts';
import { settled, type HiddenStack } from './hidden-stack.ts';

export async function searchOnModel({ kinds, needs, held = [] }: HiddenStack) {
  const names = Object.keys(kinds);
  const numbers = new Map(names.map((name, index) => [name, index]));
  const eventOf = (name: string, state: string) => (state === 'ready' ? readyEvent : appliedEvent)(numbers.get(name)!);
  const timesWithout = (withheld: readonly number[]) => {
    const facts = settled(
      names,
      needs,
      withheld.map((one) => names[one]),
    );
    return new Map([...facts].map((fact, time) => [eventOf(...(fact.split(' ') as [string, string])), time]));
  };
  const goes = (subject: number, absent: readonly number[]) =>
    needs
      .filter((need) => need.subject === names[subject] && need.to === 'delete')
      .every(({ targets, state }) => targets.some((one) => absent.includes(numbers.get(one)!) === (state === 'gone')));

  let count = 0;
  const trials: Trials = {
    async install({ withheld, watched, givesBack }) {
      count++;
      const times = timesWithout(withheld);
      return { times, unstuck: new Set(watched.filter((event) => givesBack && !times.has(event))) };
    },
    async delete({ subject, removed, removedLater }) {
      count++;
      if (goes(subject, removed)) return 'gone';
      return goes(subject, removedLater ? [...removed, ...removedLater] : []) ? 'unstuck' : 'stuck';
    },
  };
  const size = names.length;
  const gate = (name: string, on: number, kind: 'step' | 'need') => {
    return { event: eventOf(name, 'ready'), on: [on], count: 1, reason: { kind, because: '', imposedBy: 'author' } };
  };
  const known = [
    ...names.map((name) => gate(name, eventOf(name, 'exists'), 'step')),
    ...needs
      .filter(({ isStated }) => isStated)
      .map(({ subject, targets, state }) => gate(subject, eventOf(targets[0], state), 'need')),
  ];
  const goals = names.flatMap((name) => [
    eventOf(name, 'exists'),
    ...(kinds[name] === 'ConfigMap' ? [] : [eventOf(name, 'ready')]),
  ]);
  const withFinalizers = range(size)
    .filter(
      (one) => held.includes(names[one]) || needs.some(({ subject, to }) => subject === names[one] && to === 'delete'),
    )
    .map((subject) => ({ subject, known: [], guessed: [], goneFirst: [] }));
  const deletions = new DeletionSearch(size, withFinalizers, trials);
  const installs = new InstallSearch({ size, goals, known }, timesWithout([]), trials);
  await deletions.run();
  await installs.run();
  return { objects: names.map((name) => ({ name })), needs: [...installs.needs(), ...deletions.needs], trials: count };
}
