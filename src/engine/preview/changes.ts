import { isDeepStrictEqual } from 'node:util';
import { hasPolicy } from '../../deployers/own/hook-marks.ts';
import { stands, type Life } from '../../deployers/plan/life.ts';
import { DISABLE_RECONCILIATION, DISABLE_UPDATES, isOn } from '../../model/eno/annotations.ts';
import { deletesTarget, isPatch, subjectOf } from '../../model/eno/patch.ts';
import type { JsonObject } from '../../model/json.ts';
import type { LiveObject } from '../../model/live-object.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Migration } from '../act/migrate-managers.ts';
import { addresseeOf, bodyOf } from '../act/body.ts';
import { isTask, runOf } from '../act/runs.ts';
import { bearsMark, fingerprintOf } from '../marks.ts';
import { deletionsOf, type Prepared } from '../prepare/prepared.ts';
import type { Requests } from '../requests.ts';
import { bodyDigestOf } from '../revision.ts';
import { isAdopted } from '../takeover/inheritance.ts';
import { comparable } from './comparable.ts';
import { DryRun, type Trial } from './dry-run.ts';

export type Action = 'create' | 'update' | 'adopt' | 'recreate' | 'patch' | 'run' | 'delete';

/** What a run would do to one object. The contents are not masked. */
export interface Change extends Pick<Trial, 'rejection' | 'doubt'> {
  readonly action: Action;
  readonly life: Life;
  readonly before?: JsonObject;
  readonly after?: JsonObject;
}

export interface PreviewOptions {
  readonly forceConflicts?: boolean;
  readonly migration?: Migration;
  /** Compare with the manifests alone, and send the server no dry run. */
  readonly skipDryRun?: boolean;
}

/** Works out what a run changes. Only what differs from the ledger is dry-run. */
export async function changesOf(requests: Requests, prepared: Prepared, options: PreviewOptions): Promise<Change[]> {
  const { id, found, layout } = prepared;
  const due = dueLives(prepared);
  const dryRun = new DryRun(requests, prepared, due, options);
  const addressee = addresseeOf(id);

  const changeOf = async (life: Life): Promise<Change | undefined> => {
    const { object, hook } = life;
    if (isPatch(object)) return { action: 'patch', life };
    const seen = found.get(object.key);
    const declared = (): JsonObject => comparable(bodyOf(object, object.namespace, addressee));
    if (!seen) {
      const { rejection, doubt } = await dryRun.of(life, undefined);
      return { action: hook ? 'run' : 'create', life, after: hook ? undefined : declared(), rejection, doubt };
    }
    if (hook && (isTask(life) || hasPolicy(object, 'BeforeHookCreation'))) return { action: 'run', life };
    const live = await whole(requests, object, seen);
    const { result, recreates, rejection, doubt } = await dryRun.of(life, live);
    if (hook) return { action: 'run', life, rejection, doubt };
    const [before, after] = [comparable(live), comparable(result ?? live)];
    const isTaken = isAdopted(prepared, object, seen);
    if (!recreates && !rejection && !isTaken && isDeepStrictEqual(before, after)) return undefined;
    return { action: recreates ? 'recreate' : isTaken ? 'adopt' : 'update', life, before, after, rejection, doubt };
  };

  const writes = await Promise.all(due.map(changeOf));
  const doomed = new Set(deletionsOf(prepared));
  const deletions = layout.plan.lives.filter((life) => stands(life) && doomed.has(life.object));
  return [
    ...writes.filter((change) => change !== undefined),
    ...deletions.map((life): Change => ({ action: 'delete', life })),
  ];
}

/** The lives for which the run would send something. */
function dueLives({ id, revision, states, found, layout }: Prepared): Life[] {
  const places = new Map(revision.entries.map(({ object }, index) => [object, index]));
  return layout.plan.lives.filter((life) => {
    const place = places.get(life.object)!;
    const [{ virtual, ensured }, { runs, fingerprint }] = [revision.entries[place]!, states[place]!];
    if (stands(life) || virtual || isOn(life.object, DISABLE_RECONCILIATION)) return false;
    const live = found.get(subjectOf(life.object).key);
    if (isPatch(life.object)) return live !== undefined && (deletesTarget(life.object) ? !runs : !fingerprint);
    if (live && isOn(life.object, DISABLE_UPDATES)) return false;
    const run = runOf(life, revision.number, place);
    if (life.hook || !live) return run === undefined || runs?.[run] !== 'done';
    return !ensured && !(bearsMark(live, id) && fingerprintOf(bodyDigestOf(life.object), live) === fingerprint);
  });
}

/** A survey may have read the metadata alone. */
async function whole(requests: Requests, object: KubeObject, seen: LiveObject): Promise<LiveObject> {
  const hasContent = Object.keys(seen).some((field) => !['apiVersion', 'kind', 'metadata'].includes(field));
  return hasContent ? seen : ((await requests.get(object)) ?? seen);
}
