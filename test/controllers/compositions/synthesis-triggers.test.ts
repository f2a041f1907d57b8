import { describe, expect, it } from 'vitest';
import { retryTime, triggerOf } from '../../../src/controllers/compositions/synthesis-triggers.ts';
import { boundRefsOf, lockstepMismatch } from '../../../src/controllers/context/inputs.ts';

const composition = { kind: 'Composition', metadata: { namespace: 'n', generation: 2 }, spec: {} };
const synthesizerWith = (generation: number, name = 'config') => ({
  ...{ kind: 'Synthesizer', metadata: { uid: 's', generation } },
  spec: { refs: [{ key: 'k', resource: { kind: 'ConfigMap', name } }] },
});
const input = (resourceVersion: string, more = {}) => ({
  key: 'k',
  source: 'ConfigMap/n/config',
  resourceVersion,
  ...more,
});
const current = {
  uuid: 'u',
  observedCompositionGeneration: 2,
  observedSynthesizerGeneration: 1,
  synthesizerUID: 's',
  revision: 1,
};

function trigger(before: object[], inputs: object[], { synthesizer = synthesizerWith(1), latest = {}, ...more } = {}) {
  const refs = boundRefsOf(composition, synthesizer);
  return triggerOf({
    composition,
    synthesizer,
    refs,
    inputs,
    latest: { ...current, inputRevisions: before, ...latest },
    ...more,
  });
}

describe('triggers', () => {
  it('compares versions as numbers, and takes a lagging watch for no change', () => {
    expect(trigger([input('9')], [input('10')])).toBe('InputChanged');
    expect(trigger([input('10')], [input('9')])).toBeUndefined();
  });

  it('goes by the revision where both have one', () => {
    expect(trigger([input('1', { revision: 1 })], [input('2', { revision: 1 })])).toBeUndefined();
    expect(trigger([input('1', { revision: 1 })], [input('2', { revision: 2 })])).toBe('InputChanged');
    expect(trigger([input('1')], [input('2', { revision: 1 })])).toBe('InputChanged');
    expect(trigger([input('1')], [input('2', { ignoreSideEffects: true })])).toBeUndefined();
  });

  it('does not let a new or moved ref skip the rollout', () => {
    expect(trigger([], [input('5')], { synthesizer: synthesizerWith(2) })).toBe('SynthesizerChanged');
    const moved = input('5', { source: 'ConfigMap/n/other' });
    expect(trigger([input('1')], [moved], { synthesizer: synthesizerWith(2, 'other') })).toBe('SynthesizerChanged');
  });

  it('replaces a running synthesis for an input, and not for a Synthesizer', () => {
    expect(trigger([input('1')], [input('2')], { isRunning: true })).toBe('InputChanged');
    expect(trigger([], [], { isRunning: true, synthesizer: synthesizerWith(2) })).toBeUndefined();
  });

  it('notices a Synthesizer that was made again', () => {
    expect(trigger([], [], { latest: { synthesizerUID: 'earlier' } })).toBe('SynthesizerChanged');
  });

  it('backs off exponentially, up to two minutes', () => {
    const canceled = new Date(0).toISOString();
    expect([1, 2, 3, 5000].map((attempts) => retryTime({ canceled, attempts }))).toEqual([2000, 4000, 8000, 120_000]);
  });
});

it('holds an input that was made for an earlier generation out of lockstep', () => {
  const mismatch = (more: object) =>
    lockstepMismatch([input('1', { revision: 3 }), input('1', more)], composition, synthesizerWith(4));
  expect(mismatch({ compositionGeneration: 2, synthesizerGeneration: 5 })).toBeUndefined();
  expect(mismatch({ compositionGeneration: 1 })).toBe('input k is for generation 1 of the Composition, which is at 2');
  expect(mismatch({ synthesizerGeneration: 3 })).toContain('generation 3 of the Synthesizer');
});
