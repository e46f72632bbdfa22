import './repository/roots.js';
import './repository/fixes.js';
