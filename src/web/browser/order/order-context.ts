import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { PageFinding } from '../../data/page-data.ts';
import type { Route } from '../common/route.ts';
import type { FoldChange } from './folding.ts';
import type { GraphIndex } from './graph-index.ts';

/** What the picture and the side panel both show. */
export interface OrderState {
  readonly graphIndex: GraphIndex;
  readonly findings: readonly PageFinding[];
  readonly route: Route;
  readonly selected?: number;
  /** The cards that are not dimmed, if any are. */
  readonly lit?: ReadonlySet<number>;
  /** The cards that findings name, and the owners of the stacks that hold them. */
  readonly flagged: ReadonlySet<number>;
  readonly openStacks: ReadonlySet<number>;
  readonly unfold: (change: FoldChange) => void;
}

export const OrderContext = createContext<OrderState | undefined>(undefined);
export const useOrder = (): OrderState => useContext(OrderContext)!;
