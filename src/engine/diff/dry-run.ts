import { isDeepStrictEqual } from 'node:util';
import { ApiError, hasStatus } from '../../cluster/port.ts';
import { isDenied, isOverQuota, mayBeTaken } from '../../cluster/retry.ts';
import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import { CRD, typeDefinedBy } from '../../kube/crd.ts';
import { counterpartOf } from '../../kube/field-path.ts';
import { isCustom } from '../../kube/group-kind.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { migrated, type Migration } from '../../kube/managed-fields.ts';
import { failsOpen, isOn, REPLACE } from '../../model/eno/annotations.ts';
import { patchFinder } from '../../model/eno/patch.ts';
import type { EventId } from '../../model/graph.ts';
import { isRecord, recordAt, type Json, type JsonObject } from '../../model/json.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { reach, type Progress } from '../../prove/progress.ts';
import { mayBecomeKnown, type Dependent } from '../../revision/deletion-policy.ts';
import { declaredIn, type Entry } from '../../revision/entry.ts';
import type { UnappliedField } from '../../revision/unapplied-value.ts';
import { formerManagersOf, reconstructManifest } from '../adopt/former-managers.ts';
import type { Requests } from '../clients/requests.ts';
import type { DeletionChecker } from '../deletion/deletion-checker.ts';
import { withoutDropped } from '../execute/dropped-fields.ts';
import { withOverrides } from '../prepare/eno-overrides.ts';
import { followsHolder, isAdopted, type PreparedRun } from '../prepare/prepared-run.ts';
import { maskedMessageOf, sentenceMaskerFor } from '../prepare/run-maskers.ts';
import { ObjectFailure } from '../walk/run-events.ts';
import { autoscaledAmong } from '../write/field-conflicts.ts';
import { withIgnoredDifferences } from '../write/ignore-differences.ts';
import { causeOf, objectionToRecreating, refuseUnlessApproved, validateSuccessor } from '../write/recreation.ts';
import { comparable, requestBodyOf } from '../write/request-body.ts';
import { isImmutableChange, isStaleWrite, serverSideApply } from '../write/server-side-apply.ts';
import { warningsAbout, type WarningListener } from '../write/server-warnings.ts';
import { unappliedFields } from '../write/unapplied-fields.ts';

export interface DryRunResult {
  readonly result?: JsonObject;
  readonly recreates?: boolean;
  /** Why the write is sure to fail. */
  readonly rejection?: string;
  /** Why the server could not predict the outcome. */
  readonly doubt?: string;
  /** What Kubernetes deletes because of the write. */
  readonly cascade?: readonly Dependent[];
  readonly unapplied?: readonly UnappliedField[];
}

/** Asks the server how it would answer a run's writes, given the cluster as it is before the first of them. */
export class DryRun {
  readonly #requests: Requests;
  readonly #prepared: PreparedRun;
  readonly #options: PreviewOptions;
  readonly #checker: DeletionChecker;
  readonly #isAutoscaled: (object: KubeObject) => boolean;
  readonly #patchOf: (object: KubeObject) => KubeObject | undefined;
  readonly #entries: ReadonlyMap<KubeObject, Entry>;
  readonly #previousManifests: ReadonlyMap<string, KubeObject>;
  /** The CRDs that the run writes, by the type that they define. */
  readonly #definitions: ReadonlyMap<string, KubeObject>;
  readonly #due: readonly ObjectLifecycle[];
  #beforeAnyChange: Progress | undefined;

  constructor(requests: Requests, prepared: PreparedRun, due: readonly ObjectLifecycle[], options: PreviewOptions) {
    const { revision, ledger } = prepared;
    const definitions = due.map(({ object }) => object).filter(({ type }) => type === CRD);
    this.#requests = requests;
    this.#prepared = prepared;
    this.#options = options;
    this.#checker = prepared.deletions.checker;
    this.#due = due;
    const declared = declaredIn(revision.entries);
    this.#isAutoscaled = autoscaledAmong(declared);
    this.#patchOf = patchFinder(declared);
    this.#entries = new Map(revision.entries.map((entry) => [entry.object, entry]));
    this.#previousManifests = new Map(ledger?.revision.entries.map(({ object }) => [object.key, object]));
    this.#definitions = new Map(definitions.map((object) => [typeDefinedBy(object), object]));
  }

  async of(lifecycle: ObjectLifecycle, live: LiveObject | undefined): Promise<DryRunResult> {
    const { object } = lifecycle;
    const declared = withOverrides(object, live, this.#prepared.revision.composition);
    const manifest = requestBodyOf(declared, object.namespace, this.#prepared.id);
    const body = await withIgnoredDifferences(
      this.#requests,
      this.#prepared,
      this.#entries.get(object)!,
      manifest,
      live,
    );
    const isTaken = live !== undefined && isAdopted(this.#prepared, object, live);
    const managers = isTaken ? formerManagersOf(live) : new Set<string>();
    const former = this.#previousManifests.get(object.key);
    const formerBody = former
      ? requestBodyOf(former, object.namespace, this.#prepared.id)
      : managers.size > 0
        ? reconstructManifest(live!)
        : {};
    // A dry run cannot migrate field managers, so the fields that only the former deployer owns are removed here.
    const afterMigration = (state: LiveObject): JsonObject => {
      const managedFields = state.metadata.managedFields?.filter(({ manager }) => !managers.has(manager));
      return withoutDropped({ ...state, metadata: { ...state.metadata, managedFields } }, formerBody, body, false);
    };
    const guess = (): DryRunResult => ({ result: estimateApply(live, formerBody, body) as JsonObject });
    if (live?.metadata.deletionTimestamp) return { ...guess(), recreates: true };
    if (this.#options.skipDryRun) return guess();
    if (live && isOn(declared, REPLACE)) {
      const scaling = await this.#scaling(object, live, body);
      if (scaling.rejection ?? scaling.cascade?.length) return { ...guess(), ...scaling };
    }
    if (isOn(declared, REPLACE) || this.#patchOf(object))
      return { ...guess(), doubt: 'it is not written by an apply alone' };
    if (this.#options.migration && migrated(live?.metadata.managedFields ?? [], this.#options.migration))
      return { ...guess(), doubt: 'fields of other managers are migrated first' };
    try {
      const address = await this.#requests.addressOf(object, 'own');
      if (!address) return { ...guess(), doubt: 'its kind is not served yet' };
      const force = this.#options.forceConflicts || isTaken;
      const dispatch = { object, address, body, live, force, isAutoscaled: this.#isAutoscaled(object), dryRun: true };
      const onWarning = warningsAbout(this.#prepared, declared, this.#options);
      const isTeardown = this.#prepared.operation === 'delete';
      const sent = await serverSideApply(this.#requests, { ...dispatch, isTeardown }, { onWarning });
      const result = managers.size > 0 ? afterMigration(sent.live) : sent.live;
      const scaling = live && (await this.#scaling(object, live, result));
      return { result, unapplied: unappliedFields(manifest, body, sent), ...scaling };
    } catch (error) {
      const verdict =
        live && isImmutableChange(error)
          ? await this.ofReplacement(lifecycle, live, error)
          : this.#classify(error, lifecycle);
      // The object may be invalid only because of a field that the migration removes, such as a probe's old handler.
      const clashes = hasStatus(error, 422) && !isImmutableChange(error) && managers.size > 0;
      const mayPass =
        failsOpen(object) || (clashes && !isDeepStrictEqual(comparable(afterMigration(live!)), comparable(live!)));
      return { ...guess(), ...(mayPass && verdict.rejection ? { doubt: verdict.rejection } : verdict) };
    }
  }

  /**
   * Tries deleting `live` and creating the object again. `refusal` is the server's refusal to update it, if there was
   * one.
   */
  async ofReplacement(lifecycle: ObjectLifecycle, live: LiveObject, refusal?: unknown): Promise<DryRunResult> {
    const { object } = lifecycle;
    const rejection = refusal ? objectionToRecreating(lifecycle, live, this.#prepared, refusal) : undefined;
    if (rejection) return { rejection };
    const address = await this.#requests.addressOf(object, 'own');
    const declared = withOverrides(object, live, this.#prepared.revision.composition);
    const replacement = {
      lifecycle,
      live,
      refusal,
      body: requestBodyOf(declared, object.namespace, this.#prepared.id),
    };
    const checked = await this.#checker.check(this.#requests, object, causeOf(lifecycle), live);
    const trial = { recreates: true, cascade: checked.cascade.objects };
    if (mayBecomeKnown(checked.decision)) return { ...trial, doubt: checked.objection };
    try {
      refuseUnlessApproved(replacement, checked);
      if (address && !this.#options.skipDryRun)
        await validateSuccessor(this.#requests, lifecycle, address, replacement);
      return trial;
    } catch (error) {
      const verdict = this.#classify(error, lifecycle);
      // A full quota is final here: the run deletes the old object only if the new one fits beside it.
      return { ...trial, ...(isOverQuota(error) ? { rejection: verdict.doubt } : verdict) };
    }
  }

  /** Tries deleting an existing hook after it has run. The result has no cascade if the hook is kept. */
  async ofCleanUp({ object }: ObjectLifecycle, live: LiveObject): Promise<DryRunResult> {
    const { decision, cascade, objection } = await this.#checker.check(this.#requests, object, 'hook', live);
    const lacksFlag = decision.verdict === 'refuse' && decision.reason.code === 'needs-allow-delete';
    return {
      cascade: objection && !lacksFlag ? undefined : cascade.objects,
      rejection: lacksFlag ? objection : undefined,
    };
  }

  async #scaling(object: KubeObject, live: LiveObject, after: JsonObject): Promise<DryRunResult> {
    const { cascade, objection } = await this.#checker.checkUpdate(this.#requests, object, live, after);
    return { cascade: cascade.objects, rejection: objection };
  }

  #comesFirst({ applied }: ObjectLifecycle): boolean {
    const changes = (): EventId[] => this.#due.filter(({ hook }) => !hook).map((lifecycle) => lifecycle.applied);
    const progress = (this.#beforeAnyChange ??= reach(this.#prepared.layout.network, new Set(changes())));
    return progress.isDue(applied) || progress.has(applied);
  }

  #classify(error: unknown, lifecycle: ObjectLifecycle): DryRunResult {
    if (error instanceof ObjectFailure) return { rejection: sentenceMaskerFor(this.#prepared)(error.message) };
    if (!(error instanceof ApiError) || [0, 401].includes(error.status)) throw error;
    const { object } = lifecycle;
    const message = maskedMessageOf(this.#prepared, error, object);
    const definition = this.#definitions.get(object.type);
    if (definition) return { doubt: `${nameOf(definition)} changes first` };
    if (mayBeTaken(error) && followsHolder(this.#prepared, lifecycle)) return { doubt: message };
    // An operator's webhook may need a Secret, or a newer operator, that the run applies first.
    if (isCustom(object) && isDenied(error) && !this.#comesFirst(lifecycle)) return { doubt: message };
    return isFinal(error) ? { rejection: message } : { doubt: message };
  }
}

/** Whether the run would get the same error. It may itself fix a missing Namespace or account, a quota or a webhook. */
function isFinal(error: ApiError): boolean {
  if (/does not support dry run/.test(error.message) || isStaleWrite(error)) return false;
  if (isDenied(error) || /failed to create typed patch object|cannot (patch|create) resource/.test(error.message))
    return true;
  return [400, 413, 422].includes(error.status);
}

export interface PreviewOptions extends WarningListener {
  readonly forceConflicts?: boolean;
  readonly migration?: Migration;
  /** Compares with the manifests alone, and sends no dry run. */
  readonly skipDryRun?: boolean;
}

/** Estimates the result of an apply where the server cannot be asked. `former` is the previous manifest. */
function estimateApply(live: Json | undefined, former: Json | undefined, next: Json | undefined): Json | undefined {
  if (next === undefined || next === null) {
    if (former === undefined || former === null) return live;
    const left = isRecord(former) && isRecord(live) ? (estimateApply(live, former, {}) as JsonObject) : {};
    return Object.keys(left).length > 0 ? left : undefined;
  }
  if (Array.isArray(live) && Array.isArray(next)) {
    const before = Array.isArray(former) ? former : [];
    return next.map(
      (item, at) => estimateApply(counterpartOf(item, at, live), counterpartOf(item, at, before), item) ?? null,
    );
  }
  if (!isRecord(live) || !isRecord(next)) return next;
  const fields = Object.keys({ ...live, ...next }).map((key) => [
    key,
    estimateApply(live[key], recordAt(former)[key], next[key]),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as JsonObject;
}
