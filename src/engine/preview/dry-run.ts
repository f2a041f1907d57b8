import { ApiError } from '../../cluster/port.ts';
import { RECREATE } from '../../deployers/own/release-marks.ts';
import type { Life } from '../../deployers/plan/life.ts';
import { failsOpen, isOn, REPLACE } from '../../model/eno/annotations.ts';
import { patchFinder } from '../../model/eno/patch.ts';
import type { JsonObject } from '../../model/json.ts';
import type { LiveObject } from '../../model/live-object.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { CRD, typeDefinedBy } from '../../model/stack.ts';
import { addresseeOf, bodyOf, type Addressee } from '../act/body.ts';
import { autoscaledAmong } from '../act/conflicts.ts';
import { isImmutableChange, isOvertaken, sendBody } from '../act/send-body.ts';
import { immutableFields, mayRecreate } from '../act/writer.ts';
import { migrated } from '../act/migrate-managers.ts';
import { declaredOf } from '../eno/declared.ts';
import { Failure } from '../events.ts';
import { bearsMark } from '../marks.ts';
import { maskerFor } from '../masker.ts';
import type { Prepared } from '../prepare/prepared.ts';
import type { Requests } from '../requests.ts';
import { withoutSecrets } from '../secrecy.ts';
import type { PreviewOptions } from './changes.ts';
import { merged } from './comparable.ts';

export interface Trial {
  /** The object as it would be. */
  readonly result?: JsonObject;
  readonly recreates?: boolean;
  /** Why the write is sure to fail. */
  readonly rejection?: string;
  /** Why the server could not say. */
  readonly doubt?: string;
}

/** Asks the server what it would make of a run's writes, as things stand before the first of them. */
export class DryRun {
  readonly #requests: Requests;
  readonly #prepared: Prepared;
  readonly #options: PreviewOptions;
  readonly #addressee: Addressee;
  readonly #isAutoscaled: (object: KubeObject) => boolean;
  readonly #patchOf: (object: KubeObject) => KubeObject | undefined;
  readonly #formers: ReadonlyMap<string, KubeObject>;
  /** By the kind that it defines, each CRD that the run writes. */
  readonly #definitions: ReadonlyMap<string, KubeObject>;

  constructor(requests: Requests, prepared: Prepared, due: readonly Life[], options: PreviewOptions) {
    const { id, revision, ledger } = prepared;
    const definitions = due.map(({ object }) => object).filter(({ type }) => type === CRD);
    this.#requests = requests;
    this.#prepared = prepared;
    this.#options = options;
    this.#addressee = addresseeOf(id);
    const declared = revision.entries.filter(({ tombstone }) => !tombstone).map(({ object }) => object);
    this.#isAutoscaled = autoscaledAmong(declared);
    this.#patchOf = patchFinder(declared);
    this.#formers = new Map(ledger?.revision.entries.map(({ object }) => [object.key, object]));
    this.#definitions = new Map(definitions.map((object) => [typeDefinedBy(object), object]));
  }

  async of(life: Life, live: LiveObject | undefined): Promise<Trial> {
    const { object } = life;
    const declared = declaredOf(object, live, this.#prepared.revision.composition);
    const body = bodyOf(declared, object.namespace, this.#addressee);
    const former = this.#formers.get(object.key);
    const formerBody = former && bodyOf(former, object.namespace, this.#addressee);
    const guess = (): Trial => ({ result: merged(live, formerBody, body) as JsonObject });
    if (live?.metadata.deletionTimestamp) return { ...guess(), recreates: true };
    if (this.#options.skipDryRun) return guess();
    if (isOn(declared, REPLACE) || this.#patchOf(object))
      return { ...guess(), doubt: 'it is not written by an apply alone' };
    if (this.#options.migration && migrated(live?.metadata.managedFields ?? [], this.#options.migration))
      return { ...guess(), doubt: 'fields of other managers are migrated first' };
    try {
      const address = await this.#requests.addressOf(object, 'own');
      if (!address) return { ...guess(), doubt: 'its kind is not served yet' };
      const force = this.#options.forceConflicts || (live && !bearsMark(live, this.#prepared.id));
      const dispatch = { object, address, body, live, force, isAutoscaled: this.#isAutoscaled(object), dryRun: true };
      return { result: await sendBody(this.#requests, dispatch) };
    } catch (error) {
      const verdict = this.#verdictOn(error, life, live);
      return { ...guess(), ...(failsOpen(object) && verdict.rejection ? { doubt: verdict.rejection } : verdict) };
    }
  }

  #verdictOn(error: unknown, life: Life, live: LiveObject | undefined): Trial {
    if (error instanceof Failure) return { rejection: error.message };
    if (!(error instanceof ApiError) || [0, 401].includes(error.status)) throw error;
    const { object } = life;
    if (live && isImmutableChange(error)) {
      if (mayRecreate(life, live)) return { recreates: true };
      const advice = `To have it deleted and made again, annotate it with ${RECREATE}: "true".`;
      return { rejection: `${immutableFields(error)} cannot be changed. ${advice}` };
    }
    const message = maskerFor(this.#prepared)(withoutSecrets(error.message, object));
    const definition = this.#definitions.get(object.type);
    if (definition) return { doubt: `${nameOf(definition)} changes first` };
    return isFinal(error) ? { rejection: message } : { doubt: message };
  }
}

/** A missing Namespace or account, a full quota and a webhook that is down may all be mended by the run itself. */
function isFinal(error: ApiError): boolean {
  if (/does not support dry run/.test(error.message) || isOvertaken(error)) return false;
  if (/failed to create typed patch object|denied (the )?request|cannot (patch|create) resource/.test(error.message))
    return true;
  return [400, 413, 422].includes(error.status);
}
