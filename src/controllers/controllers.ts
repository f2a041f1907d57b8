import type { Controller } from './controller.ts';

/** The flags of all controllers together. They are defined in src/cli/define-controller.ts. */
export type ControllerSettings = object;

export const CONTROLLERS: readonly Controller<ControllerSettings>[] = [];
