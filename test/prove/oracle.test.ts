import { describe, expect, it } from 'vitest';
import { closeWindows } from '../../src/prove/break-cycles.ts';
import { verdictOf } from '../../src/prove/fault.ts';
import { prove } from '../../src/prove/prove.ts';
import { seeded } from '../seeded.ts';
import { canFire, explore, isStuck } from './explorer.ts';

const GRAPHS = Number(process.env.ORACLE_GRAPHS ?? 10_000);

function randomGraph(seed) {
  const { between, pick, chance, times } = seeded(seed);
  const events = times(3, 10, (index) => ({ step: 'barrier', name: `e${index}` }));
  const all = events.map((_, index) => index);
  const goal = all.filter((event) => event === all.length - 1 || chance(70));
  const reason = () => ({ kind: pick(['need', 'order']), because: 'test', imposedBy: 'test' });
  const some = (low, high, from) => [...new Set(times(low, high, () => pick(from)))];
  const unmet = (event) => (goal.includes(event) && chance(15) ? pick(['fail', 'retry']) : undefined);

  const gates = times(1, events.length + 2, () => {
    const event = between(1, all.length - 1);
    // Mostly forwards, or nearly every graph would be a deadlock.
    const on = some(1, 3, chance(90) ? all.slice(0, event) : all);
    const count = between(1, on.length);
    return { event, on, count, reason: reason(), unmet: count === 1 ? unmet(event) : undefined };
  });
  const windows = times(0, 4, () => {
    const event = pick(all);
    const others = all.filter((other) => other !== event);
    const unless = chance(50) ? some(1, 2, others) : [];
    return { event, closedBy: pick(others), unless, reason: { ...reason(), kind: 'need' }, unmet: unmet(event) };
  });
  return { events, gates, windows, goal };
}

describe('against an exhaustive explorer', { timeout: 120_000 }, () => {
  const trials = Array.from({ length: GRAPHS }, (_, seed) => {
    const graph = randomGraph(seed);
    const { faults } = prove(graph);
    const proven = verdictOf(faults);
    const verdict = proven === 'ok' && faults.some((fault) => fault.kind === 'unproven') ? 'unproven' : proven;
    return { seed, graph, faults, verdict, truth: explore(graph) };
  });

  it('never gives another verdict', () => {
    const wrong = trials.filter(({ verdict, truth }) => verdict !== 'unproven' && verdict !== truth);
    expect(wrong.map(({ seed, verdict, truth }) => ({ seed, verdict, truth }))).toEqual([]);
  });

  it.each(['deadlock', 'race', 'ok'])('names nearly all the graphs that are %s', (truth) => {
    const cases = trials.filter((trial) => trial.truth === truth);
    const named = cases.filter((trial) => trial.verdict === truth);
    console.info(`${truth}: ${named.length} of ${cases.length}`);
    expect(cases.length).toBeGreaterThan(GRAPHS / 10);
    expect(named.length / cases.length).toBeGreaterThanOrEqual(truth === 'ok' ? 0.98 : 0.99);
  });

  it('backs a race with a schedule that the explorer can replay to a stuck state', () => {
    for (const { seed, graph, faults } of trials.filter((trial) => trial.verdict === 'race')) {
      let state = 0;
      for (const event of faults.find((fault) => fault.kind === 'race').witness) {
        expect(canFire(graph, state, event), `seed ${seed}`).toBe(true);
        state |= 1 << event;
      }
      expect(isStuck(graph, state), `seed ${seed}`).toBe(true);
    }
  });

  it('leaves no race once the windows are closed with gates', () => {
    let closed = 0;
    for (const { seed, graph } of trials) {
      const patient = (constraint) => ({ ...constraint, unmet: undefined });
      const { causes, progress } = closeWindows(graph);
      if (causes.length > 0) continue;
      closed++;
      const gates = progress.network.gates.map(patient);
      expect(explore({ ...graph, gates, windows: graph.windows.map(patient) }), `seed ${seed}`).toBe('ok');
    }
    expect(closed).toBeGreaterThan(GRAPHS / 3);
  });
});
