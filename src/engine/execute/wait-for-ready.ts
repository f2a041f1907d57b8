import type { Life } from '../../graph/lifecycle.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { isTask } from '../../revision/task-runs.ts';
import type { Sentinel, Vigil } from '../monitor/pod-failure-detector.ts';
import type { Assessor } from '../monitor/readiness-checker.ts';
import { Failure, VANISHED } from '../walk/run-events.ts';
import type { Scene, Written } from './run-context.ts';

/** The wait for a written object. An object that has been ready once is not checked again in the same run. */
export interface Arrival {
  readonly admitted: Promise<void>;
  /** Resolves to the reason why the object is ready. */
  readonly ready: Promise<string>;
}

export function trackArrival(context: Scene, life: Life, written: Written, assess: Assessor): Arrival {
  const { object } = life;
  const { observer, requests, judge, detector, signal, prepared } = context.services;
  const { clock } = requests.site;
  const since = written.wasUnchanged && context.stateOf(life).ready ? -Infinity : clock.now();
  let admit = (): void => {};
  const admitted = new Promise<void>((resolve) => (admit = resolve));
  let stopWatching: (() => void) | undefined;
  let cancelRecheck: (() => void) | undefined;
  let monitor: Vigil | undefined;
  const stop = (): void => {
    monitor?.end();
    stopWatching?.();
    cancelRecheck?.();
    signal.removeEventListener('abort', stop);
  };

  const ready = new Promise<string>((resolve, reject) => {
    let latest = written.live;
    const attend = (by: Sentinel): Vigil => by.attend(object, () => latest, assess, reject);
    const look = (live: LiveObject | undefined): boolean => {
      cancelRecheck?.();
      prepared.found.record(object, live);
      if (!live) {
        reject(new Failure(object, isTask(life) ? VANISHED : 'something deleted it before it was ready'));
        return true;
      }
      latest = live;
      const { state, reason, recheckIn } = assess(live, clock.now() - since);
      if (state === 'ready' || judge.hasPods(live)) admit();
      if (state === 'ready') resolve(reason);
      else if (state === 'failed' && detector) void (monitor ??= attend(detector)).failure(reason).then(reject);
      else if (state === 'failed') reject(new Failure(object, reason));
      else context.waiting(object, reason);
      if (recheckIn !== undefined) cancelRecheck = clock.after(recheckIn, () => look(live));
      return state !== 'waiting';
    };
    if (look(written.live)) return;
    monitor = detector && attend(detector);
    const onChange = (live: LiveObject | undefined): void => void (look(live) && stop());
    stopWatching = observer.watch(object, written.address, written.live, { onChange, onError: reject });
    signal.addEventListener('abort', stop);
  });
  ready.then(stop, stop);
  return { admitted, ready };
}
