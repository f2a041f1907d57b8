import { cluster } from '../control-plane/live.ts';
import { describeConformance } from './conformance.ts';

describeConformance(cluster);
