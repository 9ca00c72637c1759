//! The actions of all the rule variants, and their numeric codes.

use crate::cell::Direction;
use crate::lanes::{Lanes, Mask};

/// The code and name of each action. The low two bits of a move or a directed shot are its `Direction`.
#[derive(Clone, Copy, strum::FromRepr, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[repr(u32)]
enum ActionCode {
    MoveUp,
    MoveDown,
    MoveRight,
    MoveLeft,
    ShootUp,
    ShootDown,
    ShootRight,
    ShootLeft,
    Grab,
    Climb,
    Sit,
    Forward,
    TurnLeft,
    TurnRight,
    Shoot,
}

const DIRECTION_BITS: u32 = 3;

/// An action code in each lane. Without a type parameter, it is a single action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Action<L = u32>(pub(crate) L);

impl Action {
    pub const GRAB: Self = Self(ActionCode::Grab as u32);
    pub const CLIMB: Self = Self(ActionCode::Climb as u32);
    pub const FORWARD: Self = Self(ActionCode::Forward as u32);
    pub const TURN_LEFT: Self = Self(ActionCode::TurnLeft as u32);
    pub const TURN_RIGHT: Self = Self(ActionCode::TurnRight as u32);
    pub const SHOOT: Self = Self(ActionCode::Shoot as u32);
    /// The previous action of a first step, the action of a final state, and the choice to forfeit.
    pub const NONE: Self = Self(15);
    /// The choice to skip a turn, which only an agent with a single lane may make. It is never applied or
    /// recorded, so it has no code in a row.
    pub const SKIP: Self = Self(16);

    /// Every code of a row, including that of `NONE`, fits in this many bits.
    pub const CODE_BITS: u32 = 4;
    /// The length of an array that is indexed by `get_code`.
    pub const CODE_COUNT: usize = 1 << Self::CODE_BITS;
    pub const CODE_MASK: u32 = (1 << Self::CODE_BITS) - 1;

    /// The actions of the paper's rules. The code of each equals its index.
    pub(crate) const PAPER_ACTIONS: [Self; 11] = [
        Self(ActionCode::MoveUp as u32),
        Self(ActionCode::MoveDown as u32),
        Self(ActionCode::MoveRight as u32),
        Self(ActionCode::MoveLeft as u32),
        Self(ActionCode::ShootUp as u32),
        Self(ActionCode::ShootDown as u32),
        Self(ActionCode::ShootRight as u32),
        Self(ActionCode::ShootLeft as u32),
        Self::GRAB,
        Self::CLIMB,
        Self(ActionCode::Sit as u32),
    ];
    pub(crate) const TEXTBOOK_ACTIONS: [Self; 6] =
        [Self::FORWARD, Self::TURN_LEFT, Self::TURN_RIGHT, Self::GRAB, Self::SHOOT, Self::CLIMB];

    /// Returns an integer below `CODE_COUNT` that identifies the action.
    #[inline(always)]
    pub const fn get_code(self) -> u8 {
        self.0 as u8
    }

    /// Returns the action's label in a log. Panics for `NONE` and `SKIP`.
    pub fn get_name(self) -> &'static str {
        ActionCode::from_repr(self.0).expect("`NONE` and `SKIP` have no name").into()
    }
}

impl<L: Lanes> Action<L> {
    #[inline(always)]
    pub(crate) fn create_move(direction: Direction<L>) -> Self {
        Self(direction.0)
    }

    #[inline(always)]
    pub(crate) fn create_shot(direction: Direction<L>) -> Self {
        Self(direction.0 | ActionCode::ShootUp as u32)
    }

    /// Returns a shot in `direction` in the lanes of `should_shoot`, and a move in the other lanes.
    #[inline(always)]
    pub(crate) fn create_shot_or_move(should_shoot: L::Mask, direction: Direction<L>) -> Self {
        Self(should_shoot.select_lanes(Self::create_shot(direction).0, Self::create_move(direction).0))
    }

    #[inline(always)]
    pub(crate) fn equals_action(self, action: Action) -> L::Mask {
        self.0.equals_word(action.0)
    }

    /// Returns `replacement` in the lanes of `lane_mask`, and this action in the other lanes.
    #[inline(always)]
    pub(crate) fn replace_where(self, lane_mask: L::Mask, replacement: Action) -> Self {
        Self(lane_mask.select_lanes(self.0.splat_word(replacement.0), self.0))
    }

    /// Converts `FORWARD` and `SHOOT` to the move and the shot in the direction `facing`.
    #[inline(always)]
    pub(crate) fn to_absolute(self, facing: Direction<L>) -> Self {
        let code = self.equals_action(Action::SHOOT).select_lanes(Self::create_shot(facing).0, self.0);
        Self(self.equals_action(Action::FORWARD).select_lanes(Self::create_move(facing).0, code))
    }

    /// Returns the lanes with a move in an absolute direction.
    #[inline(always)]
    pub(crate) fn is_move(self) -> L::Mask {
        (self.0 & !DIRECTION_BITS).equals_word(ActionCode::MoveUp as u32)
    }

    /// Returns the lanes with a shot in an absolute direction.
    #[inline(always)]
    pub(crate) fn is_shot(self) -> L::Mask {
        (self.0 & !DIRECTION_BITS).equals_word(ActionCode::ShootUp as u32)
    }

    /// Returns the direction of a move or a shot. For other actions the result is arbitrary.
    #[inline(always)]
    pub(crate) fn get_direction(self) -> Direction<L> {
        Direction(self.0 & DIRECTION_BITS)
    }
}
