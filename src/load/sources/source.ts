import type { Destination } from '../../kube/placement.ts';
import type { Manifest } from '../../model/object.ts';
import type { DeployerName } from '../../model/stack.ts';
import type { Reading } from '../context/load-context.ts';
import type { Content } from '../result/content.ts';
import type { Surroundings } from './surroundings.ts';

/** The manifests of one stack, and where they go. */
export interface Level extends Destination {
  readonly manifests: readonly Manifest[];
}

/** A revision of a git repository, and where it is on this machine. */
export interface Repository {
  /** Canonical. Empty where the input does not say. */
  readonly url: string;
  readonly revision: string;
  readonly path: string;
  /** It is certainly the user's own checkout. */
  readonly isOwn?: boolean;
}

/** Where an owner stands in the tree. */
export interface Site extends Destination {
  readonly reading: Reading;
  /** The folder of its entry point. */
  readonly start: string;
  /** Its own stack, then each stack above. */
  readonly above: readonly Level[];
  readonly surroundings: Surroundings;
  /** Those that the stacks above were read from, nearest first. */
  readonly repositories: readonly Repository[];
}

/** The stack that an owner declares, before its own owners are followed. */
export interface Source extends Content, Destination {
  readonly deployer: DeployerName;
  readonly repositories?: readonly Repository[];
}
