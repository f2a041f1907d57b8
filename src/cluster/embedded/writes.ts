import { builtInType } from '../../kube/built-in-types.ts';
import { CRD } from '../../kube/crd.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { applyMergePatch } from '../../kube/merge-patch.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import type { Clock } from '../../model/clock.ts';
import { isRecord, recordAt, textAt, type Json, type JsonObject } from '../../model/json.ts';
import { typeOf } from '../../model/object.ts';
import { groupVersionOf } from '../kube/paths.ts';
import { ApiError, type Address, type ApplyOptions, type DeleteOptions, type WriteOptions } from '../port.ts';
import { alreadyExists, badRequest, conflict, forbidden, invalid, notFound } from './api-errors.ts';
import { applyFields, recordUpdate, type FieldWriter } from './field-ownership.ts';
import { Structure } from './field-structure.ts';
import type { Served } from './kinds.ts';
import type { Lifecycle } from './lifecycle.ts';
import { copyOf, type Store } from './store.ts';
import {
  effectiveBody,
  faultsOfObject,
  faultsOfUpdate,
  generationOf,
  serverFields,
  withDefaults,
} from './strategies.ts';

export const DEFAULT_MANAGER = 'tideway';
const IMMORTAL_NAMESPACES = ['default', 'kube-system', 'kube-public'];

/** An address of a served kind, with an empty namespace if the kind has none. */
export type WriteTarget = Address & Served;

/** Validates each write as the API server would, and computes the resulting object. */
export class Writes {
  private made = 0;

  constructor(
    private readonly store: Store,
    private readonly lifecycle: Lifecycle,
    private readonly clock: Clock,
  ) {}

  apply(target: WriteTarget, body: JsonObject, options: ApplyOptions): LiveObject {
    const applied = copyOf(effectiveBody(target, options.subresource, body));
    const live = this.find(target);
    if (!live && options.subresource) throw notFound(target);
    if (!options.subresource && (body.apiVersion !== groupVersionOf(target.type) || body.kind !== target.type.kind)) {
      throw badRequest(`invalid object type: expected ${groupVersionOf(target.type)}, Kind=${target.type.kind}`);
    }
    if (recordAt(applied, 'metadata').managedFields) throw badRequest('metadata.managedFields must be nil');
    const writer = this.writer(target, 'Apply', options);
    const merged = applyFields(structureOf(target), live ?? blank(target), applied, writer, options.force ?? false);
    const uid = textAt(applied, 'metadata', 'uid');
    if (!live && uid) {
      const why = `uid mismatch: the provided object specified UID ${uid}, and no existing object was found`;
      throw conflict(target, why);
    }
    if (!live) this.checkNamespaceAndCrd(target);
    return this.commit(target, live, withDefaults(typeOf(target.type), merged), options.dryRun);
  }

  create(target: WriteTarget, body: JsonObject, options: WriteOptions): LiveObject {
    this.checkNamespaceAndCrd(target);
    if (textAt(body, 'metadata', 'resourceVersion')) {
      throw new ApiError(500, '', 'resourceVersion should not be set on objects to be created');
    }
    const next = this.validated(target, undefined, this.updated(target, blank(target), body, options));
    const live = this.find(target);
    if (live) throw alreadyExists(target, live.metadata.deletionTimestamp !== undefined);
    return options.dryRun ? next : this.lifecycle.save(undefined, next);
  }

  patch(target: WriteTarget, patch: Json, options: WriteOptions): LiveObject {
    const live = this.find(target);
    if (!live) throw notFound(target);
    if (!isRecord(patch)) throw badRequest('a merge patch must be an object');
    return this.commit(target, live, this.updated(target, live, patch, options));
  }

  delete(
    target: WriteTarget,
    { uid, resourceVersion, propagation = 'Background' }: DeleteOptions,
  ): LiveObject | undefined {
    if (typeOf(target.type) === 'Namespace' && IMMORTAL_NAMESPACES.includes(target.name)) {
      throw forbidden(target, 'this namespace may not be deleted');
    }
    const live = this.find(target);
    if (!live) return undefined;
    const demand = (what: string, wanted: string | undefined, actual: string): void => {
      if (wanted === undefined || wanted === actual) return;
      const why = `the ${what} in the precondition (${wanted}) does not match the ${what} in record (${actual})`;
      throw conflict(target, why);
    };
    demand('UID', uid, live.metadata.uid);
    demand('ResourceVersion', resourceVersion, live.metadata.resourceVersion);
    return this.lifecycle.delete(live, propagation);
  }

  private find({ type, namespace, name }: WriteTarget): LiveObject | undefined {
    return this.store.get(typeOf(type), namespace, name);
  }

  private writer({ type }: WriteTarget, operation: string, options: WriteOptions): FieldWriter {
    const { manager = DEFAULT_MANAGER, subresource } = options;
    const time = formatTimestamp(this.clock.now());
    return { manager, operation, subresource, apiVersion: groupVersionOf(type), time };
  }

  /** Unlike an apply, these writes come to own the defaults that they cause. */
  private updated(target: WriteTarget, base: JsonObject, patch: JsonObject, options: WriteOptions): JsonObject {
    const patched = copyOf(applyMergePatch(base, effectiveBody(target, options.subresource, patch)));
    const result = withDefaults(typeOf(target.type), patched);
    return recordUpdate(structureOf(target), base, result, this.writer(target, 'Update', options));
  }

  /** Refuses to create an object whose Namespace or CRD is missing or terminating. */
  private checkNamespaceAndCrd(target: WriteTarget): void {
    if (target.definition && this.store.get(CRD, '', target.definition)?.metadata.deletionTimestamp) {
      throw forbidden(target, 'create not allowed while custom resource definition is terminating');
    }
    if (!target.type.namespaced) return;
    const name = target.namespace;
    const namespace = this.store.get('Namespace', '', name);
    if (!namespace) throw new ApiError(404, 'NotFound', `namespaces "${name}" not found`);
    if (!namespace.metadata.deletionTimestamp) return;
    throw forbidden(target, `unable to create new content in namespace ${name} because it is being terminated`, [
      { reason: 'NamespaceTerminating', message: `namespace ${name} is being terminated`, field: 'metadata.namespace' },
    ]);
  }

  private commit(target: WriteTarget, live: LiveObject | undefined, draft: JsonObject, dryRun = false): LiveObject {
    const next = this.validated(target, live, draft);
    return dryRun ? next : this.lifecycle.save(live, next);
  }

  private validated(target: WriteTarget, live: LiveObject | undefined, draft: JsonObject): LiveObject {
    const next = this.withServerMetadata(target, live, draft);
    const { name, namespace, resourceVersion } = recordAt(draft, 'metadata');
    if (name !== target.name)
      throw badRequest(`the name of the object does not match the name on the URL (${target.name})`);
    if (target.type.namespaced && namespace && namespace !== target.namespace) {
      throw badRequest('the namespace of the provided object does not match the namespace sent on the request');
    }
    if (live && resourceVersion && resourceVersion !== live.metadata.resourceVersion) {
      const why = 'the object has been modified; please apply your changes to the latest version and try again';
      throw conflict(target, why);
    }
    const faults = [...faultsOfObject(next), ...(live ? faultsOfUpdate(live, next) : [])];
    if (faults.length > 0) throw invalid(target, faults);
    return next;
  }

  /** The draft with the metadata that is the server's to set. */
  private withServerMetadata(target: WriteTarget, live: LiveObject | undefined, draft: JsonObject): LiveObject {
    const next = {
      ...draft,
      ...serverFields(typeOf(target.type), live),
      apiVersion: groupVersionOf(target.type),
      kind: target.type.kind,
      metadata: {
        ...recordAt(draft, 'metadata'),
        namespace: target.namespace || undefined,
        uid: live ? textAt(draft, 'metadata', 'uid') || live.metadata.uid : this.freshUid(),
        resourceVersion: live?.metadata.resourceVersion,
        creationTimestamp: live?.metadata.creationTimestamp ?? formatTimestamp(this.clock.now()),
        deletionTimestamp: live?.metadata.deletionTimestamp,
      } as JsonObject,
    } as LiveObject;
    next.metadata.generation = generationOf(target, live, next);
    return next;
  }

  /** UIDs come from a counter, so that a simulation repeats exactly. */
  private freshUid(): string {
    return `00000000-0000-4000-8000-${(++this.made).toString(16).padStart(12, '0')}`;
  }
}

function blank({ name }: WriteTarget): JsonObject {
  return { metadata: { name } };
}

function structureOf({ type }: WriteTarget): Structure {
  return new Structure(builtInType(type.group, type.kind) !== undefined);
}
