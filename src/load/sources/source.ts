import type { Manifest } from '../../model/object.ts';
import type { DeployerName, Destination } from '../../model/stack.ts';
import type { Content } from '../content.ts';
import type { Reading } from '../reading.ts';

/** Where an owner stands in the tree. */
export interface Site extends Destination {
  readonly reading: Reading;
  /** The manifests of its own stack, then those of each stack above. */
  readonly around: readonly (readonly Manifest[])[];
}

/** The stack that an owner declares, before its own owners are followed. */
export interface Source extends Content, Destination {
  readonly deployer: DeployerName;
}
