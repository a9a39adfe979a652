use std::cmp::Ordering;

use super::Number;

/// A number as `0.DIGITS × 10^exponent`, with no zero at either end of the digits.
///
/// Big-number crates rescale to compare, which `1e999999999` in a response would turn into a hang.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Decimal {
    negative: bool,
    digits: String,
    exponent: i128,
}

impl Decimal {
    pub fn of(number: &Number) -> Self {
        let text = number.as_str();
        let unsigned = text.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Self { negative: false, digits: String::new(), exponent: 0 };
        }
        let written = exponent.parse().unwrap_or(if exponent.starts_with('-') { i128::MIN } else { i128::MAX });
        Self {
            negative: text.starts_with('-'),
            digits: significant.trim_end_matches('0').to_owned(),
            exponent: written.saturating_add(significant.len() as i128 - fraction.len() as i128),
        }
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= self.digits.len() as i128
    }

    /// The value, if it is whole and has at most 38 digits.
    pub fn to_i128(&self) -> Option<i128> {
        if self.digits.is_empty() {
            return Some(0);
        }
        let zeros = u32::try_from(self.exponent.checked_sub(self.digits.len() as i128)?).ok()?;
        let magnitude = self.digits.parse::<i128>().ok()?.checked_mul(10_i128.checked_pow(zeros)?)?;
        Some(magnitude * i128::from(self.sign()))
    }

    fn sign(&self) -> i8 {
        match (self.digits.is_empty(), self.negative) {
            (true, _) => 0,
            (false, true) => -1,
            (false, false) => 1,
        }
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let magnitude = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign().cmp(&other.sign()).then(if self.negative { magnitude.reverse() } else { magnitude })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn decimal(text: &str) -> Decimal {
        Decimal::of(&text.parse().unwrap())
    }

    /// `value`, written with `zeros` more digits and an exponent that takes them back.
    fn respelt(value: i128, zeros: usize) -> Decimal {
        let padding = if value == 0 { String::new() } else { "0".repeat(zeros) };
        decimal(&format!("{value}{padding}.00e-{zeros}"))
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn order_is_that_of_the_values_whatever_the_spelling(
            left in any::<i64>(), step in -2_i128..3, far in any::<i64>(), zeros in (0_usize..30, 0_usize..30)
        ) {
            let left = i128::from(left);
            for right in [left + step, i128::from(far)] {
                prop_assert_eq!(respelt(left, zeros.0).cmp(&respelt(right, zeros.1)), left.cmp(&right));
            }
            prop_assert_eq!(respelt(left, zeros.0).to_i128(), Some(left));
        }
    }

    #[test]
    fn fractions_zeros_and_huge_exponents_are_ordered() {
        let rising = ["-1e999999999", "-10", "-9.5", "-0.01", "0", "1e-999999999", "0.09", "0.1", "99", "100", "1e400"];
        assert!(rising.windows(2).all(|pair| decimal(pair[0]) < decimal(pair[1])));
        assert_eq!(decimal("-0.0"), decimal("0e9"));
        assert_eq!(decimal("1.5").to_i128(), None);
    }
}
