//! The chat platforms: one contract that each must keep, and then what is particular to each.

mod bot;
mod crashes;
mod discord;
mod health;
mod linked;
mod slack;
mod talk;
mod telegram;
mod whatsapp;

/// Makes the contract's tests for one fake.
macro_rules! contract {
    ($fake:ty) => {
        $crate::channels::contract!($fake:
            talk::messages_files_and_replies_pass_in_the_platforms_own_form,
            talk::a_stranger_is_paired_and_only_an_owners_button_approves,
            health::f32_f34_f36_it_heals_itself_and_stops_for_revoked_credentials,
            crashes::f5_a_crash_at_any_step_loses_nothing,
        );
    };
    ($fake:ty: $($module:ident::$test:ident,)*) => {
        $(
            #[tokio::test]
            async fn $test() {
                $crate::channels::$module::$test::<$fake>().await
            }
        )*
    };
}
use contract;
