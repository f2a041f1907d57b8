import { hasStatus } from '../../cluster/port.ts';
import type { Operation } from '../../deployers/contract/deployer.ts';
import { HELM_KEEP } from '../../deployers/helm/annotations.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import { cached } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { isOwnedByStack, owningStackIdOf, stackKeyOf } from '../../revision/ownership.ts';
import type { Desired } from '../../revision/revision.ts';
import { fallbackOn, type Requests } from '../clients/requests.ts';
import { readLedger, UnreadableLedger } from '../ledger/read-ledger.ts';
import { GitOpsOwners } from './gitops-owners.ts';
import { helmRecordsOf, releaseNamedOn } from './helm-release.ts';

/**
 * Whether to adopt existing objects. `unmarked` adopts only those that Tideway wrote and that lost their annotation.
 */
export type AdoptPolicy = boolean | 'unmarked';

/** The stack that wants an object, and the run in which it does. */
interface Taker {
  readonly id: StackId;
  readonly operation?: Operation;
  readonly revision?: Pick<Desired, 'releases'>;
}

export class OwnershipChecker {
  readonly #requests: Requests;
  readonly #id: StackId;
  readonly #operation: Operation | undefined;
  readonly #adopts: AdoptPolicy;
  readonly #taken: ReadonlySet<string>;
  /** The releases that are child stacks of this one. */
  readonly #children: ReadonlySet<string>;
  readonly #reconcilers: GitOpsOwners;
  readonly #releases = new Map<string, Promise<boolean | undefined>>();
  readonly #claims = new Map<string, Promise<(object: KubeObject) => boolean>>();

  /** `taken` are the Helm releases that are being taken over. */
  constructor(
    requests: Requests,
    { id, operation, revision }: Taker,
    adopts: AdoptPolicy,
    taken: readonly StackId[] = [],
  ) {
    this.#operation = operation;
    this.#taken = new Set(taken.map(stackKeyOf));
    this.#children = new Set(revision?.releases?.filter(({ owner }) => owner).map(stackKeyOf));
    this.#requests = requests;
    this.#id = id;
    this.#adopts = adopts;
    this.#reconcilers = new GitOpsOwners(requests);
  }

  /** The answer has no subject, as in "belongs to stack shop/web". */
  async objectionTo(object: KubeObject, live: LiveObject): Promise<string | undefined> {
    if (isOwnedByStack(live, this.#id)) return undefined;
    const other = owningStackIdOf(live);
    if (other && (await cached(this.#claims, stackKeyOf(other), () => this.#claimsOf(other)))(object)) {
      const release = `\`tideway forget ${other.name} -n ${other.namespace}\``;
      return `belongs to stack ${stackKeyOf(other)}; take it out of that stack with tideway.dev/keep, or run ${release}`;
    }
    const claim = (await this.#reconcilers.claimOn(object, live)) ?? (await this.#helmClaimOn(live));
    if (claim) return claim;
    if (this.#adopts === true || (!other && isMadeByKubernetes(object))) return undefined;
    if (this.#adopts === 'unmarked' && live.metadata.managedFields?.some(({ manager }) => manager === MANAGER))
      return undefined;
    return `exists and is not part of this stack; ${this.#adviceToAdopt('it')}`;
  }

  /** Only an apply can be told to adopt. */
  #adviceToAdopt(what: string): string {
    if (this.#operation === 'delete') return 'a teardown takes nothing over, so this hook cannot run while that exists';
    if (this.#operation === 'rollback') return `a rollback takes nothing over, so an apply has to adopt ${what} first`;
    return `${this.#requests.advise({ code: 'adopt' })} to take ${what} over`;
  }

  /**
   * A release can only be adopted whole, by the stack or the child stack of its name. Otherwise Helm would still change and delete the
   * object.
   */
  async #helmClaimOn(live: LiveObject): Promise<string | undefined> {
    const release = releaseNamedOn(live);
    if (!release) return undefined;
    if (this.#taken.has(stackKeyOf(release))) return undefined;
    const isOwnName = stackKeyOf(release) === stackKeyOf(this.#id) || this.#children.has(stackKeyOf(release));
    if (isOwnName && this.#adopts !== true) {
      return `belongs to Helm release ${release.name}; ${this.#adviceToAdopt('the release')}`;
    }
    if (!isOwnName && live.metadata.annotations?.[HELM_KEEP] === 'keep') return undefined;
    const isInstalled = await cached(this.#releases, stackKeyOf(release), () =>
      helmRecordsOf(this.#requests, release).then((records) => records.length > 0, fallbackOn([400, 403], undefined)),
    );
    if (isInstalled === undefined) {
      return `belongs to Helm release ${stackKeyOf(release)}; taking that over needs the right to list and delete its Secrets`;
    }
    if (!isInstalled || isOwnName) return undefined;
    return (
      `belongs to Helm release ${stackKeyOf(release)}; take the release over with ` +
      `\`tideway apply ${release.name} -n ${release.namespace} --adopt\`, or take the object out of it with ${HELM_KEEP}=keep`
    );
  }

  async #claimsOf(other: StackId): Promise<(object: KubeObject) => boolean> {
    try {
      const ledger = await readLedger(this.#requests, other);
      const claimed = ledger?.revision.entries.filter((_, index) => !ledger.states[index]!.kept) ?? [];
      const keys = new Set(claimed.map(({ object }) => object.key));
      return ({ key }) => keys.has(key);
    } catch (error) {
      if (error instanceof UnreadableLedger || hasStatus(error, 403)) return () => true;
      throw error;
    }
  }
}

/** Kubernetes creates this in every new Namespace, so a stack that declares it always finds it there. */
function isMadeByKubernetes({ type, name }: KubeObject): boolean {
  return type === 'ServiceAccount' && name === 'default';
}
